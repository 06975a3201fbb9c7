"""Does `insulator learn` lessen the errors? Review one half of a set, learn, and inspect the other half, both ways.

    python benchmarks/learning.py FIELD/bundles FIELD/close-ups

A set is as for `other_lines.py`. The reviewer is played from its `truth.json`: a finding on a true box is confirmed,
any other is rejected, each missed box is drawn, and every photo is checked. Where a defect has no box, the photo's
findings are confirmed. The models are never shipped.

It also tries the review page's "Likeliest first": in one flight of a whole set, it judges only ten defects, or half of
them, and counts the pairs of the others in which a false one stands before a real one.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from other_lines import detections, on_defects, tally

from insulator.inference.exported import SHIPPED
from insulator.inspection import Flight, inspect, review
from insulator.inspection.rescoring import rescored
from insulator.learn import learn
from insulator.review import Edit

type Truth = dict[str, list[list[float]] | str]


def edits_of(flight: Flight, truth: Truth) -> list[dict]:
    edits = []
    for shot in flight.shots:
        found, boxes = [each.box for each in flight.findings if each.shot.key == shot.key], truth[shot.file]
        if isinstance(boxes, str) and not (boxes := [list(box.corners) for box in found if box.label == "broken"]):
            continue
        hits = on_defects([box.corners for box in found], boxes)
        origins = [{"label": box.label, "box": box.corners, "score": box.score} for box in found]
        judged = [*zip(origins, hits.any(1), strict=True)]
        judged += [
            ({"label": "broken", "box": box}, True) for box, hit in zip(boxes, hits.any(0), strict=True) if not hit
        ]
        changes = [{"origin": origin, "set": {"verdict": "confirmed" if hit else "rejected"}} for origin, hit in judged]
        head = {"author": "truth.json", "time": "", "photo": shot.key, "file": shot.file}
        edits += [
            {"id": f"{shot.key} {number}", **head, **each}
            for number, each in enumerate([{"set": {"checked": True}}, *changes])
        ]
    return edits


def halves_of(folder: Path, scratch: Path) -> list[Path]:
    """Every other photo, in the order of their names."""
    truth = sorted(json.loads((folder / "truth.json").read_text()).items())
    for half in (0, 1):
        (scratch / f"{half}/photos").mkdir(parents=True)
        (scratch / f"{half}/truth.json").write_text(json.dumps(dict(truth[half::2])))
        for name, _ in truth[half::2]:
            (folder / "photos" / name).copy_into(scratch / f"{half}/photos")
    return [scratch / "0", scratch / "1"]


def learned_from(half: Path) -> tuple[Path, float]:
    """The model, and the seconds that `learn` took."""
    played = edits_of(inspect(half / "photos", half / "report"), json.loads((half / "truth.json").read_text()))
    (half / "verdicts.json").write_text(json.dumps({"version": 2, "edits": played}))
    review(half / "report", half / "verdicts.json", dataset=False)
    started = time.perf_counter()
    return learn([half / "report"], half / "learned", log=lambda line: None).model, time.perf_counter() - started


def misplaced(folder: Path, scratch: Path) -> Iterator[str]:
    flight = inspect(folder / "photos", scratch / "whole", formats=[])
    played = msgspec.convert(edits_of(flight, json.loads((folder / "truth.json").read_text())), list[Edit])
    real = {each.id: each.state == "confirmed" for each in Flight(flight.folder, flight.record, played).defects}
    for count in (10, len(flight.defects) // 2):
        cells = []
        for listed in (flight.defects, sorted(flight.defects, key=lambda defect: defect.id)):  # worst first; at random
            judged = {(each.shot.key, each.box.corners) for defect in listed[:count] for each in defect.sightings}
            edits = [edit for edit in played if edit.origin and (edit.photo, edit.origin.box) in judged]
            others = [*combinations([each.id for each in listed[count:]], 2)]
            pairs = [(a, b) if real[a] else (b, a) for a, b in others if real[a] != real[b]]
            orders = (rescored(Flight(flight.folder, flight.record, known)) for known in ([], edits))
            before, after = (sum(scores[false] > scores[true] for true, false in pairs) for scores in orders)
            cells.append(f"{before}, {after} of {len(pairs)}")
        yield f"| {folder.name} | {count} of {len(flight.defects)} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    folders = parser.parse_args().sets
    print("| Set | Missed and false, before | After | Seconds to learn |")
    for folder in folders:
        with TemporaryDirectory() as scratch:
            halves = halves_of(folder, Path(scratch))
            models, seconds = zip(*map(learned_from, halves), strict=True)
            cells = []
            for pair in ([SHIPPED] * 2, models[::-1]):
                each = (tally(half, detections(half, model)[0]) for half, model in zip(halves, pair, strict=True))
                total = sum(each, Counter())
                cells.append(f"{total['defects'] - total['found']} and {total['false findings']}")
            print(f"| {folder.name} | {' | '.join(cells)} | {max(seconds):.0f} |", flush=True)
    print("| Set | Judged | Pairs out of order before and after, if the worst are judged | If any are |")
    for folder in folders:
        with TemporaryDirectory() as scratch:
            print(*misplaced(folder, Path(scratch)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
