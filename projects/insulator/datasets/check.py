"""What a dataset holds and what is wrong with it, as data and as text."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

from insulator.datasets.read import Reading, Splits
from insulator.datasets.remarks import Remark

VERSION = 1
REFERENCE_SIDE = 640
_MOST_PAIRS = 400  # of one photo's copies in two splits
_LEAKS_SHOWN = 10


def report(reading: Reading) -> dict[str, Any]:
    return {
        "version": VERSION,
        "classes": list(reading.classes),
        "splits": _counts(reading.splits, reading.classes),
        "different_photos": len(set(reading.groups.values())),
        "box_sizes": _box_sizes(reading),
        "leaks": [[str(first), str(second)] for first, second in leaks(reading)],
        "problems": [_plain(problem) for problem in reading.remarks.problems],
        "notes": [_plain(note) for note in reading.remarks.notes],
    }


def leaks(reading: Reading) -> list[tuple[Path, Path]]:
    """The pairs of copies that stand in different splits, the earlier split first."""
    copies: dict[int, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for split, records in reading.splits.items():
        for record in records:
            copies[reading.groups[record.path]][split].append(record.path)
    pairs: list[tuple[Path, Path]] = []
    for by_split in copies.values():
        for first, second in combinations(by_split.values(), 2):
            if len(first) * len(second) <= _MOST_PAIRS:
                pairs += product(first, second)
            else:  # each photo is still named
                pairs += [*product(first, second[:1]), *product(first[:1], second[1:])]
    return pairs


def print_counts(splits: Splits, classes: Sequence[str]) -> None:
    counts = _counts(splits, classes)
    rows = [["photos", *(f"{split['photos']:,}" for split in counts.values())]]
    rows += [[f"{name} boxes", *(f"{split['boxes'][name]:,}" for split in counts.values())] for name in classes]
    _print_table(["", *counts], rows)


def print_report(reading: Reading) -> None:
    if reading.splits:
        print_counts(reading.splits, reading.classes)
    if sizes := _box_sizes(reading):
        rows = [
            [name, *(f"{width:.0f}×{height:.0f}" for width, height in size.values())] for name, size in sizes.items()
        ]
        _print_table([f"Box size at {REFERENCE_SIDE} px", "5%", "median", "95%"], rows)
    for note in reading.remarks.summary():
        print(f"note: {note}")
    if (different := len(set(reading.groups.values()))) < len(reading.groups):
        print(f"The {len(reading.groups):,} files show {different:,} different photos.")
    if reading.splits:
        _print_leaks(reading)
    problems = reading.remarks.problems
    print(f"Problems, which stop training: {len(problems):,}" if problems else "No problems.")
    for problem in problems:
        print(f"  {problem}")


def _print_leaks(reading: Reading) -> None:
    pairs = leaks(reading)
    if not pairs:
        print("No leaks: no photo has a copy in another split. Crops and free rotations are not seen.")
        return
    print(f"Leaks, or pairs of copies in different splits: {len(pairs):,}")
    for (earlier, others), (later, records) in combinations(reading.splits.items(), 2):
        groups = {reading.groups[record.path] for record in others}
        if twins := sum(reading.groups[record.path] in groups for record in records):
            print(f"  {twins:,} of {len(records):,} {later} photos have a copy in {earlier}")
    for first, second in pairs[:_LEAKS_SHOWN]:
        print(f"  {first} = {second}")
    if len(pairs) > _LEAKS_SHOWN:
        print("  ... --json lists the rest")
    print("  Training leaves such copies out. `insulator data split` makes a split that loses none.")


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for column in table.columns[1:]:
        column.justify = "right"
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False).print(table, "")


def _counts(splits: Splits, classes: Sequence[str]) -> dict[str, dict[str, Any]]:
    counts = {}
    for split, records in splits.items():
        boxes = np.bincount(np.concatenate([record.labels for record in records]), minlength=len(classes))
        counts[split] = {"photos": len(records), "boxes": dict(zip(classes, boxes.tolist(), strict=True))}
    return counts


def _box_sizes(reading: Reading) -> dict[str, dict[str, list[float]]]:
    """Percentiles of width and height, with each photo's longer side scaled to `REFERENCE_SIDE`."""
    records = [record for records in reading.splits.values() for record in records]
    if not records:
        return {}
    labels = np.concatenate([record.labels for record in records])
    boxes = np.concatenate([record.boxes * (REFERENCE_SIDE / max(record.width, record.height)) for record in records])
    sides = (boxes[:, 2:] - boxes[:, :2]).astype(float)
    return {
        name: {
            key: np.percentile(sides[labels == label], share, axis=0).round(1).tolist()
            for key, share in (("p5", 5), ("median", 50), ("p95", 95))
        }
        for label, name in enumerate(reading.classes)
        if label in labels
    }


def _plain(remark: Remark) -> dict[str, Any]:
    return {"file": str(remark.file), "line": remark.line, "cause": remark.cause}
