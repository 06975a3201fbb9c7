"""Loss and accuracy over the epochs of training."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from insulator.evaluation.figure import line_style, panels

History = Sequence[Mapping[str, float]]  # one row for each epoch


def plot_history(history: History, path: Path) -> None:
    """One run: its losses, its mAP and each class's AP."""
    keys = list(dict.fromkeys(key for row in history for key in row))
    groups = {"Training loss": "loss", "Validation mAP (%)": "mAP", "Validation AP50 (%)": "AP50 "}
    with panels(path, len(groups)) as all_axes:
        for axes, (title, prefix) in zip(all_axes, groups.items(), strict=True):
            lines = {key.removeprefix("AP50 "): (history, key) for key in keys if key.startswith(prefix)}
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
