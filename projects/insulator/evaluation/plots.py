"""Plots of one model or of several. They use no pyplot, and so no display and no global state."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from insulator.core.drawing import fonts_and_gaps, legible, printable
from insulator.evaluation.metrics import RECALLS, precision_curve
from insulator.evaluation.scored import Scored, Tally


def plot_precision_recall(models: Mapping[str, Scored | Tally], path: Path) -> None:
    """A panel for each class and a line for each model, with a dot at its threshold."""
    boxes = {name: each.truths.sum() for scored in models.values() for name, each in scored.matches.items()}
    classes = [name for name, count in boxes.items() if count] or list(boxes)
    shown = dict(zip(boxes, legible(list(boxes)), strict=True))
    with panels(path, len(classes), size=(4.6, 3.8 + 0.2 * len(models))) as all_axes:
        for axes, name in zip(all_axes, classes, strict=True):
            lines = {}
            for index, (model, scored) in enumerate(models.items()):
                if (ap := scored.metrics.get(f"AP50 {name}")) is not None:
                    style = line_style(index)
                    curve = precision_curve(scored.matches[name])
                    lines[f"{model}: AP50 {ap:.1f}"] = axes.plot(100 * RECALLS, curve, **style)[0]
                    axes.scatter(scored.metrics[f"R {name}"], scored.metrics[f"P {name}"], color=style["color"])
            axes.set(title=f"{shown[name]} ({boxes[name]} boxes)", xlabel="Recall (%)", ylabel="Precision (%)")
            axes.set(xlim=(-1, 102), ylim=(-1, 102))
            axes.legend(lines.values(), lines, loc="upper left", bbox_to_anchor=(0, -0.17))


def plot_confusion(models: Mapping[str, Scored | Tally], path: Path) -> None:
    """Counts, shaded by their share of the row."""
    side = 2.6 + 0.45 * max(len(scored.labelled) for scored in models.values())
    with panels(path, len(models), columns=4, size=(side + 0.3, side)) as all_axes:
        for axes, (model, scored) in zip(all_axes, models.items(), strict=True):
            names, counts = [*legible(scored.labelled), "nothing"], scored.confusion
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


def plot_tradeoffs(rows: Mapping[str, Mapping[str, Any]], path: Path) -> None:
    """Each row's "mAP50" against those of its costs that were measured."""
    costs = {"Parameters": "Parameters (M)", "GFLOPs": "GFLOPs", "Latency": "Network latency (ms)"}
    if not (costs := {cost: label for cost, label in costs.items() if any(cost in row for row in rows.values())}):
        return
    with panels(path, len(costs), size=(5.2, 4.2)) as all_axes:
        for axes, (cost, label) in zip(all_axes, costs.items(), strict=True):
            points = {}
            for index, (name, row) in enumerate(rows.items()):
                if cost in row:
                    colour = line_style(index)["color"]
                    axes.vlines(row[cost], row.get("mAP50 low", 0), row.get("mAP50 high", 0), colour, alpha=0.5)
                    points[name] = axes.scatter(row[cost], row["mAP50"], color=colour, marker="os^D"[index // 10 % 4])
            axes.set(xlabel=label, ylabel="mAP50 (%), with its 95% interval")
            axes.set_xlim(0, 1.05 * axes.get_xlim()[1])
        axes.figure.legend(points.values(), points, loc="outside right upper")


History = Sequence[Mapping[str, float]]  # one row for each epoch


def plot_history(history: History, path: Path, classes: Sequence[str] = ()) -> None:
    """One run: its losses, its mAP and each class's AP."""
    keys = list(dict.fromkeys(key for row in history for key in row))
    shown = {f"AP50 {name}": text for name, text in zip(classes, legible(classes), strict=True)}
    groups = {"Training loss": "loss", "Validation mAP (%)": "mAP", "Validation AP50 (%)": "AP50 "}
    with panels(path, len(groups)) as all_axes:
        for axes, (title, prefix) in zip(all_axes, groups.items(), strict=True):
            lines = {
                shown.get(key, key.removeprefix("AP50 ")): (history, key) for key in keys if key.startswith(prefix)
            }
            _plot(axes, title, lines)
            if lines:
                axes.legend(axes.lines, lines)


def plot_convergence(histories: Mapping[str, History], path: Path) -> None:
    """Several runs, by name."""
    titles = {"mAP50": "Validation mAP50 (%)", "mAP50-95": "Validation mAP50-95 (%)", "loss": "Loss / first epoch's"}
    relative = {  # detectors' losses have different scales
        name: [{**row, "loss": row["loss"] / history[0]["loss"]} for row in history]
        for name, history in histories.items()
    }
    with panels(path, len(titles), size=(5.2, 4.2)) as all_axes:
        for axes, (key, title) in zip(all_axes, titles.items(), strict=True):
            _plot(axes, title, {name: (history, key) for name, history in relative.items()})
        axes.figure.legend(axes.lines, histories, loc="outside right upper")


def _plot(axes: Axes, title: str, lines: Mapping[str, tuple[History, str]]) -> None:
    for index, (history, key) in enumerate(lines.values()):
        rows = [row for row in history if key in row]
        marker = "." if len(rows) < 15 else ""
        axes.plot([row["epoch"] for row in rows], [row[key] for row in rows], marker=marker, **line_style(index))
    axes.set(title=title, xlabel="Epoch")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(nbins=6, steps=[1, 2, 5, 10], integer=True))


_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "grid.alpha": 0.25,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "text.parse_math": False,  # class and row names are the user's text
}


@contextmanager
def panels(path: Path, count: int, columns: int = 3, size: tuple[float, float] = (4.6, 3.6)) -> Iterator[list[Axes]]:
    """Yield `count` axes of `size` inches each, and then save their figure, with a vector copy as PDF."""
    columns = min(columns, count)
    rows = -(-count // columns)
    with rc_context(_STYLE):
        figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=110, layout="constrained")
        yield [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        _choose_fonts(figure)
        figure.savefig(path)
        figure.set_layout_engine("none")  # it is laid out already
        figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})


def _choose_fonts(figure: Figure) -> None:
    texts = figure.findobj(Text)
    fonts = fonts_and_gaps("".join(sorted({character for text in texts for character in text.get_text()})))[0]
    for font in fonts:
        fontManager.addfont(font)
    families = ["DejaVu Sans", *(FontProperties(fname=font).get_name() for font in fonts)]
    for text in texts:
        text.set(text=printable(text.get_text()), fontfamily=families)
    # Journals ask for TrueType rather than Type 3, but matplotlib can embed no other outlines that way.
    rcParams["pdf.fonttype"] = 42 if all(font.suffix.lower() == ".ttf" for font in fonts) else 3


def line_style(index: int) -> dict[str, Any]:
    """Forty lines that can be told apart."""
    return {"color": colormaps["tab10"](index % 10), "linestyle": ("-", "--", ":", "-.")[index // 10 % 4]}
