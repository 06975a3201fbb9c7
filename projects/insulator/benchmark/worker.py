"""The process that trains and tests one run. It starts early, so that its imports overlap with the run before it."""

import json
import os
import pickle
import platform
import shutil
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock
from mmengine import Config

import insulator
from insulator.benchmark.cost import keep_freed_memory
from insulator.benchmark.identity import by_name, dicts_in, own_files
from insulator.benchmark.plan import FINISHED
from insulator.benchmark.result import Facts, save_result
from insulator.config.data import augment_of, dataset_of
from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.datasets.fog import fogged
from insulator.datasets.leaks.fingerprints import among
from insulator.datasets.write import write_dataset
from insulator.engine.device import hardware
from insulator.engine.loading import load_trained
from insulator.engine.training import train
from insulator.evaluation.detect import detect_all, score_split, split_to_score

_LIBRARIES = ("torch", "mmengine", "mmdet", "mmyolo", "timm")


def train_and_test(config: Config, work_dir: Path, target: Path, facts: Facts) -> None:
    dataset = dataset_of(config)
    with _recording(work_dir, facts["commit"]) as record:
        train(config, work_dir, resume=True, dataset=dataset)
    trained, split = load_trained(config, work_dir / "best.pth"), split_to_score(dataset)
    records, detector = by_name(dataset.splits[split]), trained.detector()
    ordered = replace(dataset, splits={**dataset.splits, split: records})
    clear, thresholds_from, notes = score_split(detector, ordered, split)
    with TemporaryDirectory(dir=work_dir) as folder:
        foggy = write_dataset(replace(dataset, splits={split: records}), Path(folder, "fog"), outputs=fogged)
        fog = replace(clear, found=detect_all(detector, foggy.splits[split], clear.classes))
    history = [json.loads(line) for line in (work_dir / "history.jsonl").read_text().splitlines()]
    device = next(trained.model.parameters()).device.type
    libraries = [f"{name} {version(name)}" for name in _LIBRARIES]
    facts = facts | {
        "split": split,
        # Starting weights may have learned from these photos, even where the splits are clean.
        "leaky": dataset.leaky or any(among(records, trained.provenance["fingerprints"])),
        "thresholds_from": thresholds_from,
        "notes": notes,
        "history": history,
        "schedule": schedule(config, len(history)),
        "pretraining": pretraining(config),
        "hardware": hardware(device),
        "commit": ", ".join(record["commits"]),
        "versions": ", ".join(
            [f"insulator {insulator.__version__}", f"Python {platform.python_version()}", *libraries]
        ),
        "processor_seconds": record["processor_seconds"] if device == "cpu" else None,
    }
    save_result(clear, fog, facts, target)
    (work_dir / FINISHED).touch()


def commit() -> str:
    """INSULATOR_COMMIT, or else the commit of the checkout that this code is in."""
    if given := os.environ.get("INSULATOR_COMMIT"):
        return given
    checkout = Path(insulator.__file__).parents[2]
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--exclude=*"]
        if described := subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip():
            return described
    return f"unknown (version {insulator.__version__})"


def schedule(config: Config, epochs: int) -> str:
    side = augment_of(config).side(config.image_size)
    crops = f" in crops of {side}" if side != config.image_size else ""
    return (
        f"{epochs} epochs, {config.image_size} px{crops}, batch {config.batch_size}, "
        f"{config.optimizer.type} at {config.optimizer.lr:g}, {config.schedule.get('curve', 'its own scheduler')}"
    )


def pretraining(config: Config) -> str:
    """The weights that training starts from."""
    sources = [config.get("load_from")]
    for part in dicts_in(config.model):
        if part.get("type") == "Pretrained":
            sources.append(part["checkpoint"])
        elif part.get("pretrained"):
            sources.append(str(part.get("name", part["pretrained"])))
    return ", ".join(Path(source).name for source in sources if source) or "none"


@contextmanager
def _recording(work_dir: Path, commit: str) -> Iterator[dict[str, Any]]:
    """The commits that have trained a run and the processor time that they took, kept across interruptions."""
    path = work_dir.with_name(f"{work_dir.name}.json")
    goes_on = path.exists() and (work_dir / "last.pth").exists()
    record: dict[str, Any] = json.loads(path.read_text()) if goes_on else {"commits": [], "processor_seconds": 0.0}
    record["commits"] = list(dict.fromkeys([*record["commits"], commit]))
    start, ended = time.process_time() - record["processor_seconds"], threading.Event()

    def keep() -> None:
        last = False
        while not last:
            last = ended.wait(10)
            record["processor_seconds"] = time.process_time() - start
            with replacing(path) as stream:
                stream.write(json.dumps(record).encode())

    (clock := threading.Thread(target=keep, daemon=True)).start()
    try:
        yield record
    finally:
        ended.set()
        clock.join()


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the pipe closes
    os._exit(1)


def main() -> int:
    try:
        log, config, work_dir, target, facts = pickle.load(sys.stdin.buffer)  # from the parent's pipe
    except EOFError:
        return 0  # there was no run left for it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with log.open("ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)
    keep_freed_memory()
    try:
        with FileLock(log.with_suffix(".lock")):  # another `insulator benchmark` may want the same run
            if own_files(config) != facts["files"]:
                raise InsulatorError("your modules were changed after the benchmark began: run the command again")
            if not all(path.exists() for path in (target, work_dir / FINISHED, work_dir / "best.pth")):
                train_and_test(config, work_dir, target, facts)
    except Exception as error:
        if not isinstance(error, InsulatorError | OSError):
            traceback.print_exc()
        sys.stdout.flush()
        print("\nerror:", (str(error).strip() or repr(error)).splitlines()[0], file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
