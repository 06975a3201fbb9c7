"""Train YOLOv5s through tools/train.py, then Ultralytics' and stock mmyolo's, one after another, and compare speeds."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from insulator.datasets.load import load_dataset

ROOT = Path(__file__).resolve().parents[1]


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, text=True, stdout=subprocess.PIPE).stdout


def ours(data: str, epochs: int, size: int, work_dir: Path) -> dict[str, float]:
    started = time.time()
    options = ["--data", data, "--epochs", epochs, "--size", size, "--work-dir", work_dir]
    run(sys.executable, ROOT / "tools/train.py", "yolov5s", *options)
    whole = time.time() - started
    history = [json.loads(line) for line in (work_dir / "history.jsonl").read_text().splitlines()]
    images = -(-len(load_dataset(data).splits["train"]) // 16) * 16
    stepping = sum(images / row["images/s"] for row in history)
    # The history's clock starts with the first step, and the last checkpoint is written when it stops.
    before = (work_dir / "last.pth").stat().st_mtime - history[-1]["seconds"] - started
    return {
        "images/s": round(statistics.median(row["images/s"] for row in history), 1),
        "seconds in all": round(whole, 1),
        "seconds to the end of the first epoch, at most": round(before + history[0]["seconds"], 1),
        "% added by validation and checkpoints": round(100 * (history[-1]["seconds"] / stepping - 1), 1),
    }


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("--epochs", type=int, default=300, help="ours; a whole run shows what validation adds")
parser.add_argument("--peer-epochs", type=int, default=8)
parser.add_argument("--size", type=int, default=640)
parser.add_argument(
    "--peer", nargs=2, metavar=("PYTHON", "SCRIPT"), help="Ultralytics' interpreter, and benchmarks/peer.py"
)
parser.add_argument("--mmyolo", action="store_true", help="also stock mmyolo, which is at 640 px")
parser.add_argument("--work-dir", type=Path, help="keep our run here")
args = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    print(
        "ours", json.dumps(ours(args.data, args.epochs, args.size, args.work_dir or Path(folder, "ours"))), flush=True
    )
    epochs = ["--epochs", args.peer_epochs]
    if args.peer:
        printed = run(*args.peer, "train", "yolov5s", args.data, *epochs, "--size", args.size, "--runs", folder)
        print("Ultralytics", printed.splitlines()[-1], flush=True)
    if args.mmyolo:
        print("mmyolo", run(sys.executable, ROOT / "benchmarks/stock_mmyolo.py", args.data, *epochs).splitlines()[-1])
