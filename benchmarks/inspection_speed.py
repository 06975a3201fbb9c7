"""Time inspection beside Ultralytics (`speed`), or measure its memory as a flight grows (`scale`).

Run it on an idle machine. `docs/inspection.md` has the commands and the figures.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from insulator.core.photo import is_photo
from insulator.inference.detector import SCORING_THRESHOLD
from insulator.inference.exported import SHIPPED, ExportedDetector
from insulator.inspection import inspect, load_model
from insulator.inspection.reports import DEFAULT_FORMATS


def photos_in(folder: Path) -> list[Path]:
    return sorted(filter(is_photo, folder.resolve().iterdir()))


def last_json(*command: object) -> dict[str, float]:
    return json.loads(subprocess.check_output(list(map(str, command)), encoding="utf-8").splitlines()[-1])


def rates(folder: Path, model: ExportedDetector, passes: int) -> tuple[float, float]:
    """Photos a second to `detections.json`, and to the default reports, with the model loaded and warm."""

    def rate(formats: Sequence[str]) -> float:
        with TemporaryDirectory() as out:
            start = time.perf_counter()
            return len(inspect(folder, out, model=model, formats=formats).shots) / (time.perf_counter() - start)

    plain, full = zip(*[(rate([]), rate(DEFAULT_FORMATS)) for _ in range(1 + passes)][1:], strict=True)
    return statistics.median(plain), statistics.median(full)


def launch(path: Path, out: Path, model: Path, preset: str, *options: str, **environment: str) -> tuple[float, float]:
    """Seconds and peak MB of the whole command, with its default reports."""
    command = [sys.executable, "-m", "insulator", "inspect", path, "--out", out, "--model", model, "--preset", preset]
    command += options
    start = time.perf_counter()
    process = subprocess.Popen(
        command, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def accuracy(args: argparse.Namespace, folder: Path, detections: Path) -> str:
    if not args.scorer:
        return ""
    scores = last_json(sys.executable, args.scorer, folder.parents[1], folder.name, detections)
    return f"{scores['mAP50']} / {scores['mAP50-95']}"


def speed(args: argparse.Namespace, scratch: Path) -> None:
    print("| Photos | Model | Photos/s | Times the peer | Reports add | Launch to first result | mAP50 / 50-95 |")
    print("|---|---|---|---|---|---|---|")
    for number, folder in enumerate(args.photos):
        name, peer_rate = "/".join(folder.resolve().parts[-3:]), None
        if args.peer:
            python, script, weights = args.peer
            peer = (python, script, "detect", weights, folder, "--runtime", "openvino-int8")
            peer_rate = last_json(*peer)["photos/s"]
            if args.scorer:
                last_json(*peer, "--score", SCORING_THRESHOLD, "--out", scratch / "peer.json")
            print(f"| {name} | peer | {peer_rate:.1f} | | | | {accuracy(args, folder, scratch / 'peer.json')} |")
        for preset in args.presets:
            model, out = load_model(args.model, preset), scratch / f"{number}-{preset}"
            plain, full = rates(folder, model, args.passes)
            # One photo and its reports, with an empty cache as after installing, so both runtimes are timed too.
            first, _ = launch(photos_in(folder)[0], out / "one", args.model, preset, XDG_CACHE_HOME=str(out / "cache"))
            if args.scorer:
                inspect(folder, out, model=model, formats=[], score=SCORING_THRESHOLD)
            ratio = f"{plain / peer_rate:.2f}" if peer_rate else ""
            print(
                f"| {name} | {preset}, {model.runtime} | {plain:.1f} | {ratio} | {plain / full - 1:.0%} "
                f"| {first:.2f} s | {accuracy(args, folder, out / 'detections.json')} |",
                flush=True,
            )


def scale(args: argparse.Namespace, scratch: Path) -> None:
    print("| Photos | Preset | Photos/s, whole command | Peak memory |")
    print("|---|---|---|---|")
    photos = [photo for folder in args.photos for photo in photos_in(folder)]
    for count in args.counts:
        for index, photo in enumerate(islice(cycle(photos), count)):
            link = scratch / f"{count}/{index // 1000:03}MEDIA/DJI_{index % 1000:04}{photo.suffix}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photo)
        for preset in args.presets:
            seconds, peak = launch(scratch / str(count), out := scratch / "report", args.model, preset, "--workers=4")
            print(f"| {count:,} | {preset} | {count / seconds:.1f} | {peak:.0f} MB |", flush=True)
            shutil.rmtree(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    modes = parser.add_subparsers(required=True)
    for run in (speed, scale):
        mode = modes.add_parser(run.__name__)
        mode.set_defaults(run=run)
        mode.add_argument("photos", type=Path, nargs="+", help="folders of photos")
        mode.add_argument("--model", type=Path, default=SHIPPED)
        mode.add_argument("--presets", nargs="+", default=["default", "fast"] if run is speed else ["default"])
    add = modes.choices["speed"].add_argument
    add("--peer", nargs=3, metavar=("PYTHON", "SCRIPT", "WEIGHTS"), help="the peer's interpreter, peer.py and model")
    add("--scorer", type=Path, help="score.py, to give accuracy too; the photos must be a dataset's images/<split>")
    add("--passes", type=int, default=5)
    modes.choices["scale"].add_argument("--counts", type=int, nargs="+", default=[2_000, 20_000])
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        args.run(args, Path(scratch))


if __name__ == "__main__":
    main()
