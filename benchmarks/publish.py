"""Train the rows that results/ lacks, and write their tables and plots into docs/results.md.

    python benchmarks/publish.py                                                      # only write the page
    python benchmarks/publish.py --protocol short --data data/cplid                   # on a CPU
    python benchmarks/publish.py --protocol full --data data/cplid data/idid --jobs 4 # on a GPU, which it also times

Each result is saved as its row ends, and the same command goes on after an interruption.
"""

import argparse
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from insulator.benchmark.command import Options, Sheet, fill_tables, run_benchmark
from insulator.benchmark.cost import Costs
from insulator.benchmark.outcome import tabulate
from insulator.benchmark.plan import PUBLISHED
from insulator.benchmark.report import draw_plots, sections
from insulator.benchmark.table import PROTOCOLS, packaged_tables
from insulator.evaluation.tables import Section, markdown_table

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
GENERATED = re.compile(r"(?<=<!-- benchmarks/publish.py writes from here -->\n).*(?=<!-- to here -->)", re.DOTALL)
PAPERS = [name for name in packaged_tables() if name not in ("all", "headline")]
PLOTTED = ("insulator_yolo_5", "ml_yolov5_2")
PLOTS = {"pr_curves.png": "Precision and recall", "convergence.png": "Training", "tradeoffs.png": "Accuracy and cost"}
OVERVIEW = ("Row", "mAP50", "mAP50 in fog", "mAP50-95", "Schedule", "Pretraining", "Minutes", "Hardware", "Commit")


def page(text: str, results: Path = PUBLISHED, plots: Path | None = None) -> str:
    """`text` with its tables written anew. The plots are drawn only if `plots` gives their folder."""
    blocks, costs, said = [], Costs([results], None), set[str]()
    for protocol in PROTOCOLS:
        options = Options(protocol=protocol, results=results, report=False)
        overviews = [sheet for sheet in fill_tables(["all"], options) if sheet.data]
        tables = fill_tables(PAPERS, options) if overviews else []
        for overview in overviews:
            blocks += [f"## The {protocol} protocol on {overview.data.upper()}", *_overview(overview, said)]
            for sheet in [sheet for sheet in tables if sheet.data == overview.data]:
                for outcome in sheet.outcomes:
                    outcome.cost = costs.of(outcome.sized)
                blocks += _paper_table(sheet, f"{sheet.table.name}-{sheet.data}-{protocol}", said, plots)
    return GENERATED.sub(lambda _: "\n" + "".join(f"{block}\n\n" for block in blocks), text)


def _overview(sheet: Sheet, said: set[str]) -> Iterator[str]:
    done = [outcome for outcome in sheet.outcomes if outcome.results]
    laid_out = sections(sheet.table, done, tabulate(done), sheet.data)
    every = {heading: cells for section in laid_out.values() for heading, cells in section.columns.items()}
    notes = [*laid_out["main"].notes, *laid_out["runs"].notes]
    yield f"Of the {len(sheet.outcomes)} rows, these have a result. The tables below say which have none yet."
    yield _once(Section("", {heading: every[heading] for heading in OVERVIEW}, notes), said)


def _paper_table(sheet: Sheet, name: str, said: set[str], plots: Path | None) -> Iterator[str]:
    figures = tabulate(sheet.outcomes)
    laid_out = sections(sheet.table, sheet.outcomes, figures, sheet.data)
    yield f"### {sheet.table.title}"
    notes = [note for note in laid_out["main"].notes if note != sheet.table.paper_note]  # the page says that itself
    if "Paper: GFLOPs" in laid_out["main"].columns:
        notes += laid_out["cost"].notes
    yield _once(laid_out["main"]._replace(notes=notes), said)
    if compared := [index for index, row in enumerate(figures) if "Verdict" in row]:
        gains = laid_out["gains"]
        columns = {heading: [cells[index] for index in compared] for heading, cells in gains.columns.items()}
        yield _once(gains._replace(columns=columns), said)
    if sheet.table.name in PLOTTED and any(outcome.results for outcome in sheet.outcomes):
        yield from (f"![{title}](results/{name}-{file})" for file, title in PLOTS.items())
        with TemporaryDirectory() as folder:
            for file in PLOTS.keys() & draw_plots(sheet.outcomes, figures, Path(folder)) if plots else ():
                plots.mkdir(exist_ok=True)
                shutil.copyfile(Path(folder, file), plots / f"{name}-{file}")


def _once(section: Section, said: set[str]) -> str:
    """Without the notes that stand higher on the page."""
    notes = [note for note in section.notes if note not in said]
    said.update(notes)
    return markdown_table(section._replace(notes=notes))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--protocol", choices=PROTOCOLS, default="short")
    parser.add_argument("--data", nargs="+", default=[], metavar="DIR", help="each is trained on by itself")
    parser.add_argument("--rows", nargs="+", default=[], metavar="ROW", help="train only these")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time on each GPU")
    parser.add_argument("--work-dir", type=Path, default=Options.work_dir)
    parser.add_argument("--results", type=Path, default=PUBLISHED, help="another folder, for a rehearsal")
    parser.add_argument("--page", type=Path, default=PAGE, help="a copy of the page, for a rehearsal")
    args = parser.parse_args()
    options = Options(protocol=args.protocol, jobs=args.jobs, work_dir=args.work_dir, results=args.results)
    failures = {}
    for data in args.data:
        training = replace(options, overrides={"data_root": data}, rows=args.rows, report=False)
        failures |= run_benchmark(["all"], training)
    fill_tables(["all"], replace(options, time_on="cuda" if torch.cuda.is_available() else None))
    text = page(args.page.read_text("utf-8"), args.results, args.page.with_suffix(""))
    args.page.write_text(text, "utf-8")
    for row, cause in failures.items():
        print(f"{row} failed: {cause}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
