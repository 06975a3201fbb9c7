"""A table laid out for reading, in its paper's form with the paper's figures beside ours, and its plots."""

from collections.abc import Sequence
from pathlib import Path

from insulator.benchmark.cost import CLASSES
from insulator.benchmark.identity import by_name
from insulator.benchmark.outcome import FOG, Figures, Outcome, tabulate
from insulator.benchmark.plan import OLDER_CODE, OUR_COPY
from insulator.benchmark.table import Table
from insulator.evaluation.outputs import side_by_side, spread
from insulator.evaluation.plots import plot_confusion, plot_convergence, plot_precision_recall, plot_tradeoffs
from insulator.evaluation.scored import Scored
from insulator.evaluation.tables import Section, latex, markdown, write_csv

_GAINS = ("SD over seeds", "mAP50-95", f"mAP50{FOG}", "Gain", f"Gain{FOG}", "Over", "Verdict")
_COST = ("Size", "Parameters", "GFLOPs", "Weights", "Latency", "FPS")
_RUN = ("Config", "Schedule", "Pretraining", "Minutes", "Clock", "Jobs", "Seeds", "Hardware", "Commit")
_PRINTED = ("Row", "mAP50", f"mAP50{FOG}", "Gain", "Verdict", "Parameters (M)", "GFLOPs", "Latency (ms)")
_UNITS = {"Size": "px", "Parameters": "M", "Weights": "MB", "Latency": "ms"}
_FORMATS = {"Size": "d", "Parameters": ".2f", "Epochs": "d", "Jobs": "d", "Gain": "+z.1f", f"Gain{FOG}": "+z.1f"}
_MARKS = {
    OLDER_CODE: "Older code: your own modules or weights have changed since that run, or it did not record them.",
    OUR_COPY: "Our copy: a published result on the same photos at another size or quality. --retrain uses yours.",
}
_PLOTS = ("tradeoffs.png", "convergence.png", "pr_curves.png", "confusion.png", "detections.jpg")


def write_report(table: Table, outcomes: Sequence[Outcome], data: str, folder: Path) -> None:
    """Write the table's files, and print its main columns."""
    folder.mkdir(parents=True, exist_ok=True)
    figures = tabulate(outcomes)
    laid_out = list(sections(table, outcomes, figures, data).values())
    write_csv(figures, folder / "table.csv")
    (folder / "table.tex").write_text(latex(table.title, laid_out), encoding="utf-8")
    plots = draw_plots(outcomes, figures, folder)
    (folder / "table.md").write_text(markdown(table.title, laid_out, plots), encoding="utf-8")
    every = {heading: cells for section in laid_out for heading, cells in section.columns.items()}
    columns = [[heading, *every[heading]] for heading in _PRINTED if heading in every]
    print(f"\n{table.title}{f', on {data}' if data else ''}")
    for row in zip(*columns, strict=True):
        print(*(cell.ljust(max(map(len, column))) for cell, column in zip(row, columns, strict=True)), sep="  ")
    print(_cost_notes(outcomes)[0])  # they are not counted at the size that a protocol trains at
    print(f"table.md, table.csv, table.tex{' and plots' if plots else ''}: {folder}")


def sections(table: Table, outcomes: Sequence[Outcome], figures: Sequence[Figures], data: str) -> dict[str, Section]:
    # Where the paper gives a figure for several datasets, those for the others are left out.
    here = [column for column in table.paper_columns if column.casefold().endswith(f"({data.casefold()})")]
    printed = {column: column.partition(" (")[0] for column in table.paper_columns}
    printed = {column: key for column, key in printed.items() if column in here or column == key or not here}

    def columns(keys: Sequence[str]) -> dict[str, list[str]]:
        cells = {"Row": [outcome.label for outcome in outcomes]}
        for key in keys:
            if key == "mAP50" or any(key in row for row in figures):
                cells[f"{key} ({_UNITS[key]})" if key in _UNITS else key] = [_cell(row, key) for row in figures]
            for column in [column for column, ours in printed.items() if ours == key]:
                cells[f"Paper: {column}"] = [str(each.row.paper.get(column, "")) for each in outcomes]
        return cells

    main = list(dict.fromkeys([*printed.values(), "P", "R", "mAP50"]))
    if "F1" not in main:
        main.insert(main.index("R") + 1, "F1")
    modules = dict.fromkeys(module for outcome in outcomes for module in outcome.row.modules)
    ticks = {module: ["✓" * (module in each.row.modules) for each in outcomes] for module in modules}
    by_class = [key for row in figures for key in row if key.startswith("AP50 ") and f"{key} low" in row]
    notes = [*_accuracy_notes(outcomes), *filter(None, [table.paper_note if printed else ""])]
    notes += [f"{each.row.name}: {each.row.note}" for each in outcomes if each.row.note]
    laid_out = {
        "main": Section(f"On {data}" if data else "Accuracy", columns(()) | ticks | columns(main), notes),
        "gains": Section("Gains, and accuracy in fog (%)", columns(_GAINS), _gain_notes(outcomes, figures)),
        "classes": Section(
            "Accuracy by class (%)", columns([key for key in dict.fromkeys(by_class) if key not in main])
        ),
        "cost": Section("Size and speed", columns(_COST), _cost_notes(outcomes)),
        "runs": Section("Runs", columns(_RUN), _run_notes(outcomes, figures)),
    }
    return {name: section for name, section in laid_out.items() if len(section.columns) > 1}


def draw_plots(outcomes: Sequence[Outcome], figures: Sequence[Figures], folder: Path) -> list[str]:
    """Return the names of the files. Curves and pictures show each row's first seed."""
    tradeoffs, convergence, curves, confusion, detections = paths = [folder / name for name in _PLOTS]
    for path in paths:
        path.unlink(missing_ok=True)
        path.with_suffix(".pdf").unlink(missing_ok=True)
    done = {each.label: (each, row) for each, row in zip(outcomes, figures, strict=True) if each.results}
    if done:
        tallies = {name: each.first.clear for name, (each, _) in done.items()}
        plot_tradeoffs({name: row for name, (_, row) in done.items()}, tradeoffs)
        plot_convergence({name: each.first.facts["history"] for name, (each, _) in done.items()}, convergence)
        plot_precision_recall(tallies, curves)
        plot_confusion(tallies, confusion)
    pictured = {}
    for name, (each, _) in done.items():
        if (dataset := each.runs[0].data.dataset) and each.mark != OUR_COPY:
            clear, _, found, facts = each.first
            pictured[name] = Scored(by_name(dataset.splits[facts["split"]]), found, (*clear.matches,), clear.thresholds)
    if pictured:
        side_by_side(pictured, spread(min(len(each.records) for each in pictured.values()), 4), detections)
    return [path.name for path in paths if path.exists()]


def _cell(row: Figures, key: str) -> str:
    if key not in row:
        shows_status = key in ("mAP50", "Schedule") or (key.startswith("AP50 ") and "mAP50" not in row)
        return row["Status"] if shows_status else ""
    if isinstance(row[key], str):
        return row[key]
    form = _FORMATS.get(key, ".1f")
    bounds = f" [{row[f'{key} low']:{form}}, {row[f'{key} high']:{form}}]" if f"{key} low" in row else ""
    return f"{row[key]:{form}}{bounds}"


def _accuracy_notes(outcomes: Sequence[Outcome]) -> list[str]:
    notes = []
    results = [result for outcome in outcomes for result in outcome.results.values()]
    for clear, _, _, facts in results:
        notes.append(f"Accuracy is in percent, on the {clear.photos} photos of the {facts['split']} split.")
        notes += [f"{note[0].upper()}{note[1:]}." for note in facts["notes"]]
        notes.append(f"P, R and F1 are means over classes, with thresholds {facts['thresholds_from']}.")
    seeds = {len(outcome.results) for outcome in outcomes} - {0}
    if seeds - {1}:
        notes.append("Figures are means over seeds. Brackets hold 95% bootstrap intervals over photos and seeds.")
    if 1 in seeds:
        notes.append(
            f"{'A row with no SD' if seeds - {1} else 'Each row'} was trained with one seed. Its brackets hold a 95% "
            "bootstrap interval over photos, and do not show how far another seed would move it."
        )
    if any(result.facts["leaky"] for result in results):
        notes.append("Leaky: the run, or the weights that it started from, trained on copies of the scored photos.")
    return list(dict.fromkeys([*notes, *(_MARKS[outcome.mark] for outcome in outcomes if outcome.mark)]))


def _gain_notes(outcomes: Sequence[Outcome], figures: Sequence[Figures]) -> list[str]:
    notes = [
        f"{each.row.name} differs from {each.versus.row.name} in {f'these settings: {said}' if said else 'no setting'}."
        for each, row in zip(outcomes, figures, strict=True)
        if each.versus and (said := row.get("Differs in")) is not None
    ]
    return ["A gain is in mAP50, paired photo by photo. The verdict is that of the clear photos."] * bool(notes) + notes


def _cost_notes(outcomes: Sequence[Outcome]) -> list[str]:
    sides = " or ".join(dict.fromkeys(str(each.cost["Size"]) for each in outcomes if each.cost))
    notes = [f"Parameters and GFLOPs are for {CLASSES} classes and a square input of {sides} px. Weights are FP32."]
    for machine in dict.fromkeys(each.cost["Timed with"] for each in outcomes if "Timed with" in each.cost):
        notes.append(
            f"Latency is the median of one pass of the network over one image, with {machine}. "
            "It leaves out any enhancement and any second pass."
        )
    return notes


def _run_notes(outcomes: Sequence[Outcome], figures: Sequence[Figures]) -> list[str]:
    clock = (
        "Minutes are those of training one seed: processor time over all threads on a CPU, or else elapsed time. "
        "Jobs is the most runs that its command kept on the device at once, which lengthens elapsed time."
    )
    versions: dict[str, list[str]] = {}
    for row in [row for row in figures if "Versions" in row]:
        versions.setdefault(row["Versions"], []).append(row["Row"])
    return [
        *[clock] * bool(versions),
        *(f"Versions{f' for {", ".join(rows)}' * (len(versions) > 1)}: {each}." for each, rows in versions.items()),
        *(f"{each.row.name} failed: {each.failure}" for each in outcomes if each.failure),
    ]
