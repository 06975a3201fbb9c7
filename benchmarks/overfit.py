"""Show that one detector of each family can learn: train it on a few photos, and score it on the same ones.

    python benchmarks/overfit.py --data data/cplid [CONFIG ...] [--jobs 4]

Training picks a GPU when there is one. The exit status is 1 if any config stays under `--goal`.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from insulator.core.labels import yolo_text, yolo_yaml
from insulator.datasets.load import load_dataset

FAMILIES = [
    *("yolov5s", "insulator_yolo", "m_yolov5s", "yolov3_tiny", "yolov4s", "yolov5_gh", "gc_yolo", "mi_yolo"),
    *("yolov7_tiny", "yolov8s", "yolov8_i", "faster_rcnn", "retinanet", "ssd", "efficientdet", "centernet"),
]
SIZE, STEPS = 384, 600
SIZES = {"yolov8s": 640, "yolov8_i": 640}  # their assigner gives smaller defects almost no weight
MORE_STEPS = {"yolov4s": 2000, "centernet": 2000}
STEPS_AN_EPOCH = 20  # by copies of the photos, because each epoch ends with a checkpoint
NO_AUGMENTATION = dict(mosaic=0.0, zoom="(1.0,1.0)", flip=0.0, hue=0.0, saturation=0.0, brightness=0.0)


def write_handful(source: Path, folder: Path, count: int) -> None:
    """Training photos with the most classes, as both train and val."""
    dataset = load_dataset(source)
    records = sorted(dataset.splits["train"], key=lambda record: -len(set(record.labels)))[:count]
    for split, copies in (("train", STEPS_AN_EPOCH), ("val", 1)):
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)
        for index, record in enumerate(records * copies):
            shutil.copyfile(record.path, folder / "images" / split / f"{index}{record.path.suffix}")
            (folder / "labels" / split / f"{index}.txt").write_text(yolo_text(record))
    (folder / "data.yaml").write_text(yolo_yaml(dataset.classes, ("train", "val")))


def overfit(config: str, folder: Path, args: argparse.Namespace) -> bool:
    size, steps = args.size or SIZES.get(config, SIZE), args.steps or MORE_STEPS.get(config, STEPS)
    work_dir, epochs = Path(tempfile.mkdtemp(dir=folder)), max(2, steps // STEPS_AN_EPOCH)
    command = [sys.executable, "-m", "insulator", "train", config, "--data", folder / "data", "--work-dir", work_dir]
    command += ["--size", size, "--epochs", epochs, "--cfg-options", f"batch_size={args.photos}"]
    command += ["data.keep_split=True", f"val_interval={epochs}"]
    command += [f"augment.{key}={value}" for key, value in NO_AUGMENTATION.items()] + args.cfg_options
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        print(f"| `{config}` | failed: {done.stderr.strip().splitlines()[-1:]} |", flush=True)
        return False
    first, *_, last = map(json.loads, (work_dir / "history.jsonl").read_text().splitlines())
    shutil.rmtree(work_dir)
    by_class = ", ".join(f"{key[5:]} {value:.0f}" for key, value in last.items() if key.startswith("AP50 "))
    figures = f"{first['loss']:.3g} | {last['loss']:.3g} | {last['mAP50']:.1f} | {by_class}"
    print(f"| `{config}` | {figures} | {time.perf_counter() - start:.0f} |", flush=True)
    return last["mAP50"] >= args.goal


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("configs", nargs="*", default=FAMILIES, metavar="CONFIG")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--photos", type=int, default=4)
    parser.add_argument("--size", type=int, help=f"default: {SIZE}, or what the family needs")
    parser.add_argument("--steps", type=int, help=f"default: {STEPS}, or what the family needs")
    parser.add_argument("--goal", type=float, default=90, help="mAP50")
    parser.add_argument("--jobs", type=int, default=1, help="configs that train at once")
    parser.add_argument("--cfg-options", nargs="+", default=[], metavar="KEY=VALUE", help="for every config")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(args.jobs) as pool:
        write_handful(args.data, Path(name, "data"), args.photos)
        print("| Config | First loss | Last loss | mAP50 | AP50 | Seconds |\n" + "|---" * 6 + "|", flush=True)
        return 0 if all(list(pool.map(lambda config: overfit(config, Path(name), args), args.configs))) else 1


if __name__ == "__main__":
    sys.exit(main())
