"""Time the review of a large flight: starting the server, opening the page, the next photo, and saving an edit.

    python benchmarks/review_speed.py PHOTOS [--count 20000]

The photos are inspected once, and their results are then repeated along a made-up line, 20 to a tower.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from insulator.core.wording import short_hash
from insulator.inspection import Position, inspect, review
from insulator.inspection.settling import blank_flight, settle
from insulator.inspection.store import open_journal


def enlarge(photos: Path, out: Path, count: int) -> None:
    flight = inspect(photos, out, formats=["html", "csv", "json"])
    pictures = {shot.key: list(out.glob(f"report_files/*/{shot.key}_*")) for shot in flight.shots}
    shots = []
    with open_journal(out) as journal:
        for n, shot in enumerate(islice(cycle(each for each in journal.scanned() if not each.problem), count)):
            # With no heading, no findings are grouped, which gives the page the most defects.
            digest = 2 * short_hash(n)
            capture = shot.capture._replace(drone=Position(40 + n // 20 / 400, -40), target=None, heading=None)
            shots.append(replace(shot, file=f"{n:06}.jpg", digest=digest, aliases=(digest[1:],), capture=capture))
            (out / "report_files" / digest[0]).mkdir(exist_ok=True)
            for path in pictures[shot.key]:
                os.link(path, out / "report_files" / digest[0] / path.name.replace(shot.key, digest))
        journal.commit(settle(shots, flight.settings, [], blank_flight(out, flight.settings), None))


def timed(action, *arguments):
    start = time.perf_counter()
    result = action(*arguments)
    return time.perf_counter() - start, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=20_000)
    args = parser.parse_args()
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        enlarge(args.photos, out := Path(scratch), args.count)
        seconds, flight = timed(lambda: review(out, dataset=False))
        print(f"{len(flight.shots):,} photos, {len(flight.findings):,} findings\nAll reports: {seconds:.1f} s")
        command = [sys.executable, "-m", "insulator", "review", out, "--no-browser"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        try:
            seconds, line = timed(server.stdout.readline)
            print(f"Server starts: {seconds:.2f} s")
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

            def until(condition: str, step=lambda: None) -> float:
                def wait() -> None:
                    step()
                    page.wait_for_function(f"() => {condition}", timeout=300_000)
                    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

                return timed(wait)[0]

            print(f"Page opens: {until('ranked.length', lambda: page.goto(line.split()[-1])):.2f} s")
            page.click("#tour")
            turns = [until("stage.state.shown", lambda: page.keyboard.press("ArrowRight")) for _ in range(19)]
            print(f"Next photo: {1000 * statistics.median(turns):.0f} ms, at worst {1000 * max(turns):.0f} ms")
            page.keyboard.press("Escape")
            page.click("#start")
            until("stage.state.shown")
            saves = [until("stage.state.shown && !outbox.size", lambda: page.keyboard.press("c")) for _ in range(19)]
            print(f"A verdict on disk, and the next defect: {1000 * statistics.median(saves):.0f} ms")
            page.keyboard.press("Escape")
            reordering = until("learned.scores.size", lambda: page.select_option("[name=order]", "likeliest"))
            print(f"Likeliest first, while the reports are written: {reordering:.1f} s")
            print(f"The reports follow after: {until('!link.behind'):.0f} s")
        finally:
            server.kill()


if __name__ == "__main__":
    main()
