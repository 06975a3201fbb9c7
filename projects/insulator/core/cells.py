"""Keeping users' text as text in a spreadsheet."""

from typing import TypeVar

Cell = TypeVar("Cell")


def as_text[Cell](cell: Cell) -> Cell | str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
