"""Play the reviewer with a set's true boxes, run `insulator learn`, and time it. The model is never shipped.

    python benchmarks/learning.py FIELD/bundles OUT

The set has `photos/` and a `truth.json` of boxes by file name. A finding on a true box is confirmed, any other is
rejected, each missed box is drawn, and every photo is checked.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np

from insulator.inference.boxes import either_holds
from insulator.inspection import Flight, inspect, review
from insulator.learn import learn


def overlap(a: list[float], b: list[float]) -> bool:
    return bool(either_holds(np.array([a]), np.array([b])).item())


def edits_of(flight: Flight, truth: dict[str, list[list[float]]]) -> list[dict]:
    edits = []
    for shot in flight.shots:
        found, boxes = [each.box for each in flight.findings if each.shot.key == shot.key], truth[shot.file]
        changes: list[dict] = [{"set": {"checked": True}}]
        for box in found:
            verdict = "confirmed" if any(overlap(box.corners, each) for each in boxes) else "rejected"
            changes.append(
                {"origin": {"label": box.label, "box": box.corners, "score": box.score}, "set": {"verdict": verdict}}
            )
        for each in (each for each in boxes if not any(overlap(box.corners, each) for box in found)):
            changes.append({"origin": {"label": "broken", "box": each}, "set": {"verdict": "confirmed"}})
        head = {"author": "truth.json", "time": "", "photo": shot.key, "file": shot.file}
        edits += [{"id": f"{shot.key} {number}", **head, **each} for number, each in enumerate(changes)]
    return edits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    inspected = inspect(args.set / "photos", args.out / "report")
    played = edits_of(inspected, json.loads((args.set / "truth.json").read_text()))
    (args.out / "verdicts.json").write_text(json.dumps({"version": 2, "edits": played}))
    print(review(args.out / "report", args.out / "verdicts.json", dataset=False).summary())
    started = time.perf_counter()
    learn(
        [args.out / "report"],
        args.out / "learned",
        log=lambda line: print(f"{time.perf_counter() - started:4.0f} s\n{line}", flush=True),
    )
    print(f"{(time.perf_counter() - started) / 60:.1f} minutes")


if __name__ == "__main__":
    main()
