"""What all plots share. They use no pyplot, and so no display and no global state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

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
    """Yield `count` axes of `size` inches each, and then save their figure."""
    columns = min(columns, count)
    rows = -(-count // columns)
    with rc_context(_STYLE):
        figure = Figure(figsize=(size[0] * columns, size[1] * rows), dpi=110, layout="constrained")
        yield [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
        figure.savefig(path)


def line_style(index: int) -> dict[str, Any]:
    """Forty lines that can be told apart."""
    return {"color": colormaps["tab10"](index % 10), "linestyle": ("-", "--", ":", "-.")[index // 10 % 4]}
