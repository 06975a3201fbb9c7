"""A table's figures. Curves and pictures show each row's first seed."""

from collections.abc import Sequence
from pathlib import Path

from insulator.benchmark.outcome import Figures, Outcome
from insulator.evaluation.outputs import side_by_side, spread
from insulator.evaluation.plots import line_style, panels, plot_confusion, plot_convergence, plot_precision_recall

_FILES = ("tradeoffs.png", "convergence.png", "pr_curves.png", "confusion.png", "detections.jpg")


def draw_figures(outcomes: Sequence[Outcome], figures: Sequence[Figures], folder: Path) -> list[str]:
    """Return the names of the files."""
    tradeoffs, convergence, curves, confusion, detections = paths = [folder / name for name in _FILES]
    for path in paths:
        path.unlink(missing_ok=True)
        path.with_suffix(".pdf").unlink(missing_ok=True)
    results = {outcome.label: outcome.first for outcome in outcomes if outcome.results}
    if not results:
        return []
    scored = {name: result.scored for name, result in results.items()}
    _plot_tradeoffs(dict(zip(results, (row for row in figures if "mAP50" in row), strict=True)), tradeoffs)
    plot_convergence({name: result.facts["history"] for name, result in results.items()}, convergence)
    plot_precision_recall(scored, curves)
    plot_confusion(scored, confusion)
    side_by_side(scored, spread(min(len(each.records) for each in scored.values()), 4), detections)
    return list(_FILES)


def _plot_tradeoffs(rows: dict[str, Figures], path: Path) -> None:
    costs = {"Parameters": "Parameters (M)", "Latency": "Network latency (ms)"}
    with panels(path, len(costs), size=(6.0, 4.4)) as all_axes:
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
