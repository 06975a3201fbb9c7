"""Time Ultralytics, to set its figures beside ours. The last line printed is JSON.

Ultralytics is under the AGPL and is no dependency of this project, so it gets an environment of its own:

    python -m venv .peer && .peer/bin/pip install ultralytics==8.4.190 openvino nncf
    .peer/bin/python benchmarks/peer.py train yolo26n data/idid --out yolo26n.pt
    .peer/bin/python benchmarks/peer.py detect yolo26n.pt data/idid/images/test --runtime openvino-int8

Its telemetry and its downloads are off, so its models start from scratch. It works on copies in a temporary folder.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

BATCH = 16  # as in configs/yolov5s.py
MOSAIC_OFF = 10  # Ultralytics' default number of last epochs without mosaics


def offline_yolo(scratch: Path) -> Any:
    """Ultralytics' model class, unable to report, install or download anything."""
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_VERBOSE": "0", "YOLO_CONFIG_DIR": str(scratch)}
    sys.modules["openvino_telemetry"] = None  # OpenVINO and NNCF then use their empty stand-ins
    import torch
    import ultralytics
    from ultralytics.data import utils as data_utils
    from ultralytics.engine import trainer
    from ultralytics.utils import downloads, torch_utils

    def refuse(url: object, *_: object, **__: object) -> None:
        sys.exit(f"error: Ultralytics wants to download {url}, which this script does not allow")

    ultralytics.settings.update(sync=False)
    downloads.safe_download = data_utils.safe_download = refuse
    # These two ignore YOLO_OFFLINE: one fetches a font, and the other fetches weights to try mixed precision on.
    data_utils.check_font = lambda _: None
    trainer.check_amp = lambda network: next(network.parameters()).device.type == "cuda"
    torch_utils.NUM_THREADS = os.cpu_count()  # it would leave a core idle, and we do not
    # Its OpenVINO export calls this, which torch 2.16 removed. OpenVINO converts an exported program just as well.
    torch.jit.trace = lambda network, example, **_: torch.export.export(network, (example,))
    return ultralytics.YOLO


def copy_dataset(dataset: Path, scratch: Path) -> str:
    """Ultralytics writes caches beside the labels and rewrites JPEGs that it takes for damaged."""
    if not (dataset / "data.yaml").is_file():
        sys.exit(f"error: {dataset} has no data.yaml: make one with `insulator data get` or `insulator data convert`")
    copy = scratch / "dataset"
    for path in filter(Path.is_file, dataset.rglob("*")):
        target = copy / path.relative_to(dataset)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target)
    return str(copy / "data.yaml")


def train(args: argparse.Namespace, scratch: Path) -> dict[str, float]:
    data = copy_dataset(args.dataset, scratch)
    model, starts, rates = offline_yolo(scratch)(f"{args.model}.yaml"), [], []

    def end_epoch(trainer: Any) -> None:
        rates.append(len(trainer.train_loader.dataset) / (time.perf_counter() - starts[-1]))

    model.add_callback("on_train_epoch_start", lambda _: starts.append(time.perf_counter()))
    model.add_callback("on_train_epoch_end", end_epoch)
    # Whatever makes it faster is on, and a short run keeps its mosaics, as most of a long run does.
    fastest = dict(cache="ram", deterministic=False, val=False, plots=False)
    schedule = dict(epochs=args.epochs, patience=0, close_mosaic=MOSAIC_OFF * (args.epochs >= 3 * MOSAIC_OFF))
    runs = str((args.runs or scratch).resolve())
    model.train(data=data, imgsz=args.size, batch=BATCH, pretrained=False, project=runs, **fastest, **schedule)
    if args.out:
        shutil.copyfile(model.trainer.last, args.out)
    return {"images/s": round(statistics.median(rates), 1)}


def detect(args: argparse.Namespace, scratch: Path) -> dict[str, float]:
    for path in (args.weights, args.photos):
        if not path.exists():
            sys.exit(f"error: there is no {path}")
    int8 = dict(quantize=8, data=copy_dataset(args.calibrate, scratch)) if args.runtime == "openvino-int8" else {}
    yolo = offline_yolo(scratch)
    model = yolo(shutil.copyfile(args.weights, scratch / "weights.pt"))  # an export lands beside its weights
    if args.runtime != "torch":
        model = yolo(model.export(format="openvino", imgsz=args.size, **int8), task="detect")

    import cv2
    import torch
    from torchvision.ops import batched_nms

    predict, names = partial(model.predict, imgsz=args.size, conf=args.score, device="cpu"), model.names

    def whole() -> Iterator[tuple[str, float, list[list[float]]]]:
        for photo in predict(args.photos, stream=True):
            yield Path(photo.path).name, photo.speed["inference"], photo.boxes.data.tolist()

    def in_tiles() -> Iterator[tuple[str, float, list[list[float]]]]:
        """Tiles have the network's shape, and overlap by a fifth or more."""
        down, across = args.tile * args.size[0] // args.size[1], args.tile
        for path in sorted(args.photos.iterdir()):
            pixels = cv2.imread(str(path))
            ys, xs = (
                torch.linspace(0, max(0, side - tile), math.ceil(max(0, side - tile) / (0.8 * tile)) + 1).int().tolist()
                for side, tile in zip(pixels.shape, (down, across), strict=False)
            )
            tiles = {(x, y): predict(pixels[y : y + down, x : x + across])[0] for y in ys for x in xs}
            rows = torch.cat([tile.boxes.data + torch.tensor([*at, *at, 0, 0]) for at, tile in tiles.items()])
            kept = rows[batched_nms(rows[:, :4], rows[:, 4], rows[:, 5], 0.5)]
            yield path.name, sum(tile.speed["inference"] for tile in tiles.values()), kept.tolist()

    def one_pass() -> tuple[float, list[float], list[dict[str, Any]]]:
        found, network_ms, start = [], [], time.perf_counter()
        for name, milliseconds, rows in (in_tiles if args.tile else whole)():
            network_ms.append(milliseconds)
            found += [{"image": name, "label": names[int(row[5])], "box": row[:4], "score": row[4]} for row in rows]
        return len(network_ms) / (time.perf_counter() - start), network_ms, found

    _, _, found = one_pass()  # it also warms the model up
    if args.out:
        args.out.write_text(json.dumps(found), encoding="utf-8")
    rates, network_ms, _ = zip(*(one_pass() for _ in range(args.passes)), strict=True)
    return {"photos/s": round(statistics.median(rates), 1), "network ms": round(statistics.median(network_ms[-1]), 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(required=True)
    for run, summary in ((train, "images a second in training"), (detect, "photos a second from files to boxes")):
        modes.add_parser(run.__name__, help=summary).set_defaults(run=run)
    add = modes.choices["train"].add_argument
    add("model", help="such as yolov5s, yolo11n or yolo26n")
    add("dataset", type=Path, help="a folder in YOLO layout")
    add("--epochs", type=int, default=300)
    add("--size", type=int, default=640, metavar="PX")
    add("--runs", type=Path, metavar="DIR", help="keep Ultralytics' folder for the run here")
    add("--out", type=Path, metavar="FILE", help="write the last weights here")
    add = modes.choices["detect"].add_argument
    add("weights", type=Path)
    add("photos", type=Path, help="a folder")
    add("--runtime", choices=("torch", "openvino", "openvino-int8"), default="torch")
    add("--calibrate", type=Path, default=Path("data/idid"), metavar="DIR", help="INT8 is set on this dataset's val")
    add("--size", type=int, nargs=2, default=[384, 640], metavar=("HEIGHT", "WIDTH"))
    add("--tile", type=int, metavar="PX", help="cut each photo into tiles of this width, as for distant strings")
    add("--score", type=float, default=0.25, help="the lowest score kept; give 0.001 for score.py")
    add("--passes", type=int, default=3, help="timed passes over the photos")
    add("--out", type=Path, metavar="FILE", help="write the detections here, as score.py reads them")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        print(json.dumps(args.run(args, Path(scratch))))


if __name__ == "__main__":
    main()
