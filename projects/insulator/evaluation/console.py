"""A test's results, for the terminal."""

from collections.abc import Mapping
from typing import Any

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Column, Table

_DEFECT_LINES = {
    "caught": "photos with a defect that get a correct defect finding",
    "correct": "defect findings that are correct",
    "flagged": "photos with no defect that are flagged",
}


def print_report(report: Mapping[str, Any]) -> None:
    """`report` is what metrics.json holds."""
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.width = max(console.width, 80 + max(map(len, report["boxes"])))  # never cut a figure short
    leaky = " (LEAKY: copies of these photos may have been trained on)" if report["leaky"] else ""
    console.print(f"\n{report['split']} split, {report['photos']} photos at {report['size']} px{leaky}")
    console.print(_accuracy(report))
    console.print(f"P, R and F1 are at IoU 0.5, with thresholds {report['thresholds_from']}.")
    console.print("Brackets hold 95% bootstrap intervals over photos.")
    if report["defect_classes"]:
        console.print(f"\nDefects ({', '.join(report['defect_classes'])})")
        for key, meaning in _DEFECT_LINES.items():
            share = report["defects"][key]
            percent = "-" if share["percent"] is None else f"{share['percent']:.1f}%"
            console.print(f"  {percent:>6}  {meaning} ({share['part']} of {share['whole']})")
    cost = report["cost"]
    console.print(
        f"\n{cost['parameters'] / 1e6:.2f} M parameters, {cost['gflops']:.1f} GFLOPs, "
        f"{cost['weights_mb']:.1f} MB of weights\n"
        f"{cost['network_ms']:.1f} ms in the network at {report['size']} × {report['size']}; "
        f"{cost['photo_ms']:.1f} ms from file to findings ({cost['fps']:.1f} FPS), one photo at a time\n"
        f"on {cost['runtime']}, {cost['hardware']}"
    )
    for note in report["notes"]:
        console.print(f"note: {note}")


def _accuracy(report: Mapping[str, Any]) -> Table:
    metrics, intervals = report["metrics"], report["intervals"]

    def cells(plain: list[str], ranged: list[str]) -> list[str]:
        return [f"{metrics[key]:.1f}" if key in metrics else "-" for key in plain] + [
            "{:.1f} [{:.1f}, {:.1f}]".format(metrics[key], *intervals[key]) if key in metrics else "-" for key in ranged
        ]

    figures = [Column(name, justify="right") for name in ("Boxes", "Thresh.", "P", "R", "F1", "AP50", "AP50-95")]
    table = Table("Class", *figures, box=SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, boxes in report["boxes"].items():
        keys = [f"{key} {name}" for key in ("P", "R", "F1", "AP50", "AP50-95")]
        table.add_row(name, str(boxes), f"{report['thresholds'][name]:.3f}", *cells(keys[:3], keys[3:]))
    overall = cells(["P", "R", "F1"], ["mAP50", "mAP50-95"])
    table.add_row("mean", str(sum(report["boxes"].values())), "", *overall, style="bold")
    return table
