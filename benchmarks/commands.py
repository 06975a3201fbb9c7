"""Time each command from launch to exit, on a small and a large input, and print a table. Run it on an idle machine.

    python benchmarks/commands.py data/idid
    python benchmarks/commands.py data/idid --camera FOLDER --commands inspect export "data check"

The inputs are made from the dataset's photos, which are repeated and tinted so that no two files are the same.
Every command starts with an empty cache. What it needs from another command is made first, and is not timed.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import numpy as np
from PIL import Image

from insulator.core.photo import Photo, is_photo
from insulator.datasets.load import load_dataset
from insulator.datasets.record import Dataset, Record
from insulator.datasets.write import Output, write_dataset
from insulator.inspection import load_flight


class Case(NamedTuple):
    command: str
    small: str  # its arguments, in which {name} is the `Inputs` attribute of that name
    large: str = ""  # if they differ


CASES = [
    Case("inspect", "{flight} --out out"),
    Case("review", "{report} {verdicts}"),
    Case("learn", "{reviewed} --out out"),
    Case("predict", "default {flight} --out out"),
    Case("view batches", "{config} --data {data} --out out"),
    Case("view cam", "insulator_rt {few} --out out"),
    Case("view features", "insulator_rt {few} --out out"),
    Case("view compare", "default fast --photos {few}"),
    Case("train", "{config} --data {data} --epochs 1 --size 320 --work-dir out"),
    Case("test", "insulator_rt insulator_rt --data {data}"),
    Case("export", "{config} {checkpoint} --data {data} --precision fp32 --format onnx --out out"),
    Case("export", "insulator_rt insulator_rt --data {data} --out out"),
    Case("size", "yolov5s", "faster_rcnn"),
    Case("benchmark", "ml_yolov5_6", "ml_yolov5_2"),
    Case("data get", "idid --archive {archive} --out out"),
    Case("data check", "{data}"),
    Case("data split", "{data} --out out"),
    Case("data convert", "{data} --format coco --out out"),
    Case("data fog", "{data} --out out"),
    Case("data render", "--count {count} --out out"),
    Case("demo", "--epochs 1", "--work-dir out"),
]


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # at the peak of its largest process


class FailedError(Exception):
    pass


def launch(arguments: list[str], folder: Path) -> Timing:
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    environment.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))  # so that no download is timed twice
    with (folder / "log").open("wb") as log:
        start, command = time.perf_counter(), [sys.executable, "-m", "insulator", *arguments]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise FailedError((folder / "log").read_text(errors="replace").rstrip().rpartition("\n")[2])
    return Timing(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


@dataclass
class Inputs:
    """Each is made when it is first asked for."""

    source: Dataset
    camera: list[Path]
    count: int
    config: str
    folder: Path
    done: dict[str, Path] = field(default_factory=dict)  # where each command ran

    @cached_property
    def data(self) -> Path:
        total, splits = sum(map(len, self.source.splits.values())), {}
        for split, records in self.source.splits.items():
            taken = islice(cycle(records), max(2, round(self.count * len(records) / total)))
            splits[split] = [replace(record) for record in taken]
        numbers = {record: number for records in splits.values() for number, record in enumerate(records)}
        folder = self.folder / "data"
        write_dataset(replace(self.source, splits=splits), folder, outputs=lambda each: [tinted(each, numbers[each])])
        return folder

    @cached_property
    def archive(self) -> str:
        return shutil.make_archive(str(self.folder / "archive"), "tar", self.data)

    @cached_property
    def flight(self) -> Path:
        if not self.camera:
            return self.data / "images"
        (flight := self.folder / "flight").mkdir(parents=True)
        for number, photo in enumerate(islice(cycle(self.camera), self.count)):
            # Bytes after its end make each file another, and leave its pixels and metadata as they are.
            (flight / f"{number:05}{photo.suffix}").write_bytes(photo.read_bytes() + b"%d" % number)
        return flight

    @cached_property
    def report(self) -> Path:
        return self._made_by("inspect")

    @cached_property
    def verdicts(self) -> Path:
        """They confirm every finding."""
        edits = [
            {"id": str(number), "author": "commands.py", "time": "", "photo": each.shot.key, "file": each.shot.file}
            | {"origin": {"label": each.box.label, "box": each.box.corners, "score": each.box.score}}
            | {"set": {"verdict": "confirmed"}}
            for number, each in enumerate(load_flight(self.report).findings)
        ]
        (path := self.folder / "verdicts.json").write_text(json.dumps({"version": 2, "edits": edits}))
        return path

    @cached_property
    def reviewed(self) -> Path:
        self._made_by("review")
        return self.report

    @cached_property
    def few(self) -> Path:
        """One photo in fifty of the flight, for the commands whose every picture is meant to be looked at."""
        (few := self.folder / "few").mkdir()
        for photo in sorted(filter(is_photo, self.flight.rglob("*")))[::50]:
            shutil.copyfile(photo, few / photo.name)
        return few

    @cached_property
    def checkpoint(self) -> Path:
        return self._made_by("train") / "best.pth"

    def __getitem__(self, name: str) -> object:
        return getattr(self, name)

    def run(self, case: Case, pattern: str) -> Timing:
        arguments = [word.format_map(self) for word in shlex.split(f"{case.command} {pattern}")]
        self.done[case.command] = folder = Path(mkdtemp(dir=self.folder))
        return launch(arguments, folder)

    def _made_by(self, command: str) -> Path:
        if command not in self.done:
            case = next(case for case in CASES if case.command == command)
            self.run(case, case.small)
        return self.done[command] / "out"


def tinted(record: Record, number: int) -> Output:
    def save(source: Path, target: Path) -> None:
        gains = np.random.default_rng(number).uniform(0.8, 1, 3).astype(np.float32)
        Image.fromarray((Photo(source).pixels() * gains).astype(np.uint8)).save(target, quality=90)

    return Output(record, f"{record.path.stem}-{number}.jpg", save)


def cells(case: Case, pattern: str, inputs: Inputs) -> str:
    try:
        timing = inputs.run(case, pattern)
    except FailedError as error:
        print(f"insulator {case.command} {pattern} failed: {error}", file=sys.stderr)
        return "failed | "
    return f"{timing.seconds:.1f} | {timing.megabytes:.0f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add, names = parser.add_argument, list(dict.fromkeys(case.command for case in CASES))
    add("dataset", type=Path, help="with the classes of the shipped model")
    add("--camera", type=Path, metavar="DIR", help="photos for the flights (default: the dataset's)")
    add("--commands", nargs="+", choices=[*names, "data", "view"], default=names, metavar="NAME", help=", ".join(names))
    add("--only", choices=("small", "large"), help="one of the two inputs")
    add("--counts", type=int, nargs=2, default=[20, 1000], metavar=("SMALL", "LARGE"), help="photos in each input")
    add("--config", default="yolov5s", help="to train, view and export (default: %(default)s)")
    args = parser.parse_args()
    source = load_dataset(args.dataset)
    camera = sorted(filter(is_photo, args.camera.resolve().iterdir())) if args.camera else []
    chosen = [case for case in CASES if {case.command, case.command.split()[0]} & {*args.commands}]
    failed = False
    with TemporaryDirectory() as scratch:
        inputs = {
            size: Inputs(source, camera, count, args.config, Path(mkdtemp(dir=scratch)))
            for size, count in zip(("small", "large"), args.counts, strict=True)
            if args.only in (None, size)
        }
        headings = [f"{size.capitalize()} ({each.count:,} photos), s | Peak MB" for size, each in inputs.items()]
        print(f"| Command | {' | '.join(headings)} |\n|---|{'---|---|' * len(inputs)}", flush=True)
        for case in chosen:
            patterns = {"small": case.small, "large": case.large or case.small}
            row = [cells(case, patterns[size], each) for size, each in inputs.items()]
            failed |= "failed | " in row
            shown = " or ".join(dict.fromkeys(f"`{case.command} {patterns[size]}`" for size in inputs))
            print(
                f"| {shown.replace(' --out out', '').replace(' --work-dir out', '')} | {' | '.join(row)} |", flush=True
            )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
