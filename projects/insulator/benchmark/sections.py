"""A table's figures, laid out for reading, with each of the paper's columns beside ours."""

from collections.abc import Sequence

from insulator.benchmark.cost import CLASSES, TURNS
from insulator.benchmark.outcome import Figures, Outcome
from insulator.benchmark.table import Table
from insulator.evaluation.tables import Section

_ACCURACY = ("mAP50", "SD over seeds", "Gain", "Over", "Verdict", "mAP50-95", "P", "R", "F1")
_COST = ("Size", "Parameters", "GFLOPs", "Weights", "Latency", "FPS")
_RUN = ("Config", "Schedule", "Pretraining", "Seeds", "Hardware", "Commit")
_UNITS = {"Size": "px", "Parameters": "M", "Weights": "MB", "Latency": "ms"}
_FORMATS = {"Size": "d", "Parameters": ".2f", "Gain": "+z.1f"}


def sections(table: Table, outcomes: Sequence[Outcome], figures: Sequence[Figures], data: str) -> list[Section]:
    printed = {column: column.partition(" (")[0] for column in table.paper_columns}

    def columns(keys: Sequence[str]) -> dict[str, list[str]]:
        cells = {"Row": [outcome.label for outcome in outcomes]}
        for key in keys:
            if key == "mAP50" or any(key in row for row in figures):
                cells[f"{key} ({_UNITS[key]})" if key in _UNITS else key] = [_cell(row, key) for row in figures]
            for column in [column for column, ours in printed.items() if ours == key]:
                cells[f"Paper: {column}"] = [str(each.row.paper.get(column, "")) for each in outcomes]
        return cells

    metrics = [key for outcome in outcomes if outcome.results for key in outcome.first.scored.metrics]
    by_class = [key for key in dict.fromkeys([*metrics, *printed.values()]) if key.startswith("AP50 ")]
    others = [key for key in printed.values() if key not in (*_ACCURACY, *_COST, *by_class)]
    laid_out = [
        Section(
            f"Accuracy on {data} (%)" if data else "Accuracy (%)",
            columns([*_ACCURACY, *others]),
            _accuracy_notes(outcomes, figures),
        ),
        Section("Accuracy by class (%)", columns(by_class)),
        Section("Size and speed", columns(_COST), _cost_notes(outcomes)),
        Section(
            "Runs", columns(_RUN), [f"{each.row.name} failed: {each.failure}" for each in outcomes if each.failure]
        ),
    ]
    for index, section in enumerate(laid_out):
        if table.paper_note and any(heading.startswith("Paper: ") for heading in section.columns):
            laid_out[index] = section._replace(notes=[*section.notes, table.paper_note])
    return [section for section in laid_out if len(section.columns) > 1]


def _cell(row: Figures, key: str) -> str:
    if key not in row:
        shows_status = key in ("mAP50", "Schedule") or (key.startswith("AP50 ") and "mAP50" not in row)
        return row["Status"] if shows_status else ""
    if isinstance(row[key], str):
        return row[key]
    form = _FORMATS.get(key, ".1f")
    bounds = f" [{row[f'{key} low']:{form}}, {row[f'{key} high']:{form}}]" if f"{key} low" in row else ""
    return f"{row[key]:{form}}{bounds}"


def _accuracy_notes(outcomes: Sequence[Outcome], figures: Sequence[Figures]) -> list[str]:
    notes = []
    results = [result for outcome in outcomes for result in outcome.results.values()]
    for result in results:
        notes.append(f"Scored on the {len(result.scored.records)} photos of the {result.facts['split']} split.")
        notes += [f"{note[0].upper()}{note[1:]}." for note in result.facts["notes"]]
        notes.append(f"P, R and F1 are means over classes, with thresholds {result.facts['thresholds_from']}.")
    if any(len(outcome.results) > 1 for outcome in outcomes):
        notes.append("Figures are means over seeds. Brackets hold 95% bootstrap intervals over photos and seeds.")
        if any(len(outcome.results) == 1 for outcome in outcomes):
            notes.append("A row with no SD is one seed, whose luck its brackets omit.")
    elif results:
        notes.append("Brackets hold 95% bootstrap intervals over photos. Each row is one seed, whose luck they omit.")
    if any("Verdict" in row for row in figures):
        notes.append("Gain is in mAP50, paired photo by photo. It is given only at equal data, epochs and image size.")
    if any(result.facts["leaky"] for result in results):
        notes.append("Leaky: the run, or the weights that it started from, trained on copies of the scored photos.")
    if older := [outcome for outcome in outcomes if outcome.older]:
        notes.append("Older code: today's code may give another figure, and a gain may come from the change of code.")
        notes += [f"{outcome.row.name}: {outcome.older}." for outcome in older]
    return [*dict.fromkeys(notes), *(f"{each.row.name}: {each.row.note}" for each in outcomes if each.row.note)]


def _cost_notes(outcomes: Sequence[Outcome]) -> list[str]:
    notes = [
        f"With {CLASSES} classes and a square input. Weights are FP32. Latency is the median of one pass of the "
        f"network over one image, in the faster of {TURNS} turns, with {machine}."
        for machine in dict.fromkeys(outcome.cost["Timed with"] for outcome in outcomes if outcome.cost)
    ]
    for key, step in {"enhancement": "enhancement", "second_pass": "second pass"}.items():
        if names := [
            each.row.name
            for each in outcomes
            if each.config and (each.config.get("inference") or {}).get(key) is not None
        ]:
            notes.append(f"Latency leaves out the {step} of {', '.join(names)}.")
    return notes
