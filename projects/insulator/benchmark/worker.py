"""The process that trains and tests one run. It starts early, so that its imports overlap with the run before it."""

import json
import os
import pickle
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

from filelock import FileLock
from mmengine import Config

from insulator.benchmark import provenance
from insulator.benchmark.plan import FINISHED, code_of_run
from insulator.benchmark.result import Result, save_result
from insulator.config.data import dataset_of
from insulator.core.errors import InsulatorError
from insulator.datasets.leaks.fingerprints import among
from insulator.engine.device import hardware
from insulator.engine.loading import load_trained
from insulator.engine.training import train
from insulator.evaluation.detect import score_split, split_to_score


def train_and_test(config: Config, work_dir: Path, result: Path, facts: dict[str, Any]) -> None:
    train(config, work_dir, resume=True)
    (work_dir / FINISHED).touch()
    if result.exists():  # only its weights were wanted, for a student
        return
    trained, dataset = load_trained(config, work_dir / "best.pth"), dataset_of(config)
    split = split_to_score(dataset)
    scored, thresholds_from, notes = score_split(trained.detector(), dataset, split)
    history = [json.loads(line) for line in (work_dir / "history.jsonl").read_text().splitlines()]
    facts = {
        **facts,
        "split": split,
        # Starting weights may have learned from these photos, even where the splits are clean.
        "leaky": dataset.leaky or any(among(scored.records, trained.provenance["fingerprints"])),
        "thresholds_from": thresholds_from,
        "notes": notes,
        "history": history,
        "schedule": provenance.schedule(config, len(history)),
        "pretraining": provenance.pretraining(config),
        "hardware": hardware(next(trained.model.parameters()).device.type),
    }
    save_result(Result(scored, facts), result)


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the pipe closes
    os._exit(1)


def main() -> int:
    try:
        log, config, work_dir, result, facts = pickle.load(sys.stdin.buffer)  # from the parent's pipe
    except EOFError:
        return 0  # there was no run left for it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with log.open("ab") as stream:
        for descriptor in (1, 2):
            os.dup2(stream.fileno(), descriptor)
    try:
        with FileLock(log.with_suffix(".lock")):  # another `insulator benchmark` may want the same run
            if code_of_run(config) != facts["code"]:
                raise InsulatorError("the code was changed after the benchmark began: run the command again")
            train_and_test(config, work_dir, result, facts)
    except Exception as error:
        if not isinstance(error, InsulatorError | OSError):
            traceback.print_exc()
        sys.stdout.flush()
        print("\nerror:", (str(error).strip() or repr(error)).splitlines()[0], file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
