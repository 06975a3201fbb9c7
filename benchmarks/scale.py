"""Peak memory and time per image of the training data loader, at 1x and 10x the photos.

The datasets are hard links to real photos, so each is read and decoded as if it were new, but the files
themselves stay in the system's file cache. Each row runs in a process of its own, and trains nothing.
"""

import argparse
import os
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, product
from multiprocessing import get_context
from pathlib import Path

from insulator.core.labels import yolo_text, yolo_yaml
from insulator.datasets.read import read
from insulator.datasets.record import Record


def write_links(folder: Path, records: list[Record], classes: tuple[str, ...], count: int) -> None:
    for split, photos in (("train", count), ("val", 1)):
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for index, record in zip(range(photos), cycle(records)):
            target = folder / "images" / split / f"{index}{record.path.suffix}"
            if index < len(records):
                shutil.copyfile(record.path, target)
            else:
                target.hardlink_to(target.with_stem(str(index % len(records))))
            (folder / "labels" / split / f"{index}.txt").write_text(yolo_text(record))
    (folder / "data.yaml").write_text(yolo_yaml(classes, ["train", "val"]))


def measure(name: str, folder: Path) -> list[str]:
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")  # as on the first run
    from mmengine.runner import Runner

    from insulator.config.data import dataset_of
    from insulator.config.expand import resolve
    from insulator.config.load import load_config

    config = load_config(name, {"data_root": str(folder), "data.keep_split": True, "image_size": 640})
    marks = [time.perf_counter()]
    loader = Runner.build_dataloader(resolve(config, dataset_of(config), folder).train_dataloader, seed=0)
    marks.append(time.perf_counter())
    for epoch in range(2):
        loader.sampler.set_epoch(epoch)
        images = sum(len(batch["photos"]) for batch in loader)
        marks.append(time.perf_counter())
    opening, first, second = (marks[index + 1] - marks[index] for index in range(3))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    return [f"{peak:.1f}", f"{opening:.1f}", *(f"{1000 * seconds / images:.1f}" for seconds in (first, second))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the dataset whose photos are linked")
    parser.add_argument("--photos", type=int, default=14_000, help="at 10x")
    parser.add_argument("--megapixels", type=float, default=0, help="link only photos of at least this size")
    parser.add_argument("--configs", nargs="+", default=["yolov5s"])
    args = parser.parse_args()
    dataset = read(args.data).dataset()
    records = [record for split in dataset.splits.values() for record in split]
    records = [record for record in records if record.width * record.height >= args.megapixels * 1e6]
    print("| Config | Photos | Peak RAM, GB | Opening, s | Epoch 1, ms/image | Epoch 2, ms/image |")
    print("|---" * 6 + "|")
    for name, count in product(args.configs, (args.photos // 10, args.photos)):
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as process:
            write_links(Path(folder), records, dataset.classes, count)
            photos = f"{count:,} of {records[0].width}×{records[0].height}"
            figures = process.submit(measure, name, Path(folder)).result()
            print("|", " | ".join([f"`{name}`", photos, *figures]), "|", flush=True)


if __name__ == "__main__":
    main()
