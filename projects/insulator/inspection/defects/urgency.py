"""How soon a string needs a crew, by the discs that it has lost."""

import csv
from collections.abc import Sequence
from pathlib import Path

import msgspec

from insulator.core.errors import InsulatorError
from insulator.inspection.records import Step
from insulator.review import PRIORITIES, Priority


def urgency_of(table: Sequence[Step], lost: int, discs: int | None) -> Priority:
    """The most urgent row that applies. With none, it is "low"."""
    reached = [
        step.urgency
        for step in table
        if (step.discs_lost is not None and lost >= step.discs_lost)
        or (step.percent_lost is not None and discs and 100 * lost >= step.percent_lost * discs)
    ]
    return min(reached, key=PRIORITIES.index, default="low")


def read_urgency(path: Path) -> tuple[Step, ...]:
    """A CSV file with the columns `urgency`, and `discs_lost` or `percent_lost` or both."""
    try:
        lines = path.read_text(encoding="utf-8-sig").lower().splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise InsulatorError(f"{path}: cannot be read as an urgency table in CSV ({error})") from error
    rows = csv.reader(lines, delimiter=max(",;\t", key="".join(lines[:1]).count))
    headings, steps = [cell.strip().replace(" ", "_") for cell in next(rows, [])], []
    known, others = set(Step._fields), set(headings) - {"", *Step._fields}
    if "urgency" not in headings or (others and not known <= set(headings)):  # one of those may be misspelt
        raise InsulatorError(f"{path}: an urgency table's columns are {', '.join(Step._fields)}")
    for row in (row for row in rows if "".join(row).strip()):
        cells = {heading: cell.strip(" %").replace(",", ".") for heading, cell in zip(headings, row, strict=False)}
        try:
            step = msgspec.convert([cells.get(name) or None for name in Step._fields], Step, strict=False)
            limits = [limit for limit in (step.discs_lost, step.percent_lost) if limit is not None]
        except msgspec.ValidationError:
            limits = []
        if not limits or not all(0 <= limit <= 100 for limit in limits):
            raise InsulatorError(
                f"{path}, row {rows.line_num}: give one of {', '.join(PRIORITIES)}, and a whole number of discs or a "
                "percentage from 0 to 100"
            )
        steps.append(step)
    if not steps:
        raise InsulatorError(f"{path}: the urgency table has no rows")
    return tuple(steps)
