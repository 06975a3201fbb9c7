"""Precision-recall curves and confusion matrices, of one model or of several."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from insulator.evaluation.figure import line_style, panels
from insulator.evaluation.metrics import RECALLS, precision_curve
from insulator.evaluation.scored import Scored


def plot_precision_recall(models: Mapping[str, Scored], path: Path) -> None:
    """A panel for each class and a line for each model, with a dot at its threshold."""
    boxes = {name: each.truths.sum() for scored in models.values() for name, each in scored.matches.items()}
    classes = [name for name, count in boxes.items() if count] or list(boxes)
    with panels(path, len(classes), size=(4.6, 3.8 + 0.2 * len(models))) as all_axes:
        for axes, name in zip(all_axes, classes, strict=True):
            lines = {}
            for index, (model, scored) in enumerate(models.items()):
                if (ap := scored.metrics.get(f"AP50 {name}")) is not None:
                    style = line_style(index)
                    curve = precision_curve(scored.matches[name])
                    lines[f"{model}: AP50 {ap:.1f}"] = axes.plot(100 * RECALLS, curve, **style)[0]
                    axes.scatter(scored.metrics[f"R {name}"], scored.metrics[f"P {name}"], color=style["color"])
            axes.set(title=f"{name} ({boxes[name]} boxes)", xlabel="Recall (%)", ylabel="Precision (%)")
            axes.set(xlim=(-1, 102), ylim=(-1, 102))
            axes.legend(lines.values(), lines, loc="upper left", bbox_to_anchor=(0, -0.17))


def plot_confusion(models: Mapping[str, Scored], path: Path) -> None:
    """Counts, shaded by their share of the row."""
    side = 2.6 + 0.45 * max(len(scored.labelled) for scored in models.values())
    with panels(path, len(models), columns=4, size=(side + 0.3, side)) as all_axes:
        for axes, (model, scored) in zip(all_axes, models.items(), strict=True):
            names, counts = [*scored.labelled, "nothing"], scored.confusion
            shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            shares[-1] = np.nan  # findings where nothing is labelled are a share of nothing
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            for (row, column), count in list(np.ndenumerate(counts))[:-1]:
                share = shares[row, column]
                text = f"{count}\n{share:.0%}" if share > 0 else str(count)
                axes.text(column, row, text, ha="center", va="center", color="white" if share > 0.55 else "black")
            axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
            axes.set_yticks(range(len(names)), names)
            axes.set(title=model, xlabel="Found as", ylabel="Labelled as")
            axes.grid(False)
