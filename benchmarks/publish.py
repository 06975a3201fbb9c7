"""Train the rows that results/ lacks, and write their tables and plots into docs/results.md.

    python benchmarks/publish.py                                                      # only write the page
    python benchmarks/publish.py --protocol short --data data/cplid                   # on a CPU
    python benchmarks/publish.py --protocol full --data data/cplid data/idid --jobs 4 # on a GPU, which it also times

Each result is saved as its row ends, and the same command goes on after an interruption.
"""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from PIL import Image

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
PLOTS = {
    "insulator_yolo_5": ("pr_curves.png", "convergence.png", "tradeoffs.png"),
    "ml_yolov5_2": ("convergence.png", "tradeoffs.png"),
}
TITLES = {"pr_curves.png": "Precision and recall", "convergence.png": "Training", "tradeoffs.png": "Accuracy and cost"}
OVERVIEW = ("Row", "mAP50", "mAP50 in fog", "mAP50-95", "Pretraining", "Epochs", "Minutes", "Jobs")


def page(text: str, results: Path = PUBLISHED, plots: Path | None = None) -> str:
    """`text` with its tables written anew. The plots are drawn only if `plots` gives their folder."""
    blocks: list[str] = []
    costs, said = Costs([results], None), set[str]()
    shown = set[str]()  # the names of the tables

    def add_papers(sheets: list[Sheet], data: str, protocol: str) -> None:
        for sheet in [sheet for sheet in sheets if sheet.data == data and sheet.table.name in PAPERS]:
            shown.add(sheet.table.name)
            for outcome in sheet.outcomes:
                outcome.cost = costs.of(outcome.sized)
            blocks.extend([f"### {sheet.table.title}", _once(_paper_table(sheet), said)])
            blocks.extend(_plots(sheet, f"{sheet.table.name}-{data}-{protocol}", plots))

    for protocol in PROTOCOLS:
        sheets = fill_tables(["all", *PAPERS], Options(protocol=protocol, results=results, report=False))
        for overview in [sheet for sheet in sheets if sheet.data and sheet.table.name == "all"]:
            blocks += [f"## The {protocol} protocol on {overview.data.upper()}", _once(_overview(overview), said)]
            add_papers(sheets, overview.data, protocol)
    sized = [sheet for sheet in sheets if "GFLOPs" in sheet.table.paper_columns and sheet.table.name not in shown]
    if sized:
        blocks += ["## Tables with no trained row", "Our only figures here are sizes."]
        add_papers(sized, "", "")
    return GENERATED.sub(lambda _: "\n" + "".join(f"{block}\n\n" for block in blocks), text)


def _overview(sheet: Sheet) -> Section:
    """Every row that has a result, the best first."""
    done = sorted((each for each in sheet.outcomes if each.results), key=lambda each: -each.values("mAP50")[0])
    laid_out = sections(sheet.table, done, figures := tabulate(done), sheet.data)
    every = {heading: cells for section in laid_out.values() for heading, cells in section.columns.items()}
    every["Epochs"] = [str(row["Epochs"]) for row in figures]
    hardware, commits = (" and ".join(dict.fromkeys(every[key])) for key in ("Hardware", "Commit"))
    notes = [*laid_out["main"].notes, *laid_out["runs"].notes, f"Trained on {hardware}, at commit {commits}."]
    if waiting := [each.row.name for each in sheet.outcomes if not each.results]:
        notes.append(f"Not run: {', '.join(waiting)}.")
    return Section("", {heading: every[heading] for heading in OVERVIEW if heading in every}, notes)


def _paper_table(sheet: Sheet) -> Section:
    laid_out = sections(sheet.table, sheet.outcomes, tabulate(sheet.outcomes), sheet.data)
    columns, gains = dict(laid_out["main"].columns), laid_out["gains"].columns if "gains" in laid_out else {}
    notes = [note for note in laid_out["main"].notes if note != sheet.table.paper_note]  # the page says that itself
    if not any(each.results for each in sheet.outcomes):
        columns.pop("mAP50")
    if "Paper: GFLOPs" in columns:
        notes += laid_out["cost"].notes
    if len(over := set(gains.get("Over", ())) - {""}) == 1:
        columns[f"Gain over {over.pop()}"] = gains["Gain"]
    elif over:
        columns |= {heading: gains[heading] for heading in ("Gain", "Over")}
    compared = [each for each in sheet.outcomes if each.results and each.versus and each.versus.results]
    if others := [each.row.name for each in compared if each.changes(recipe_only=True)]:
        notes.append(f"These have another recipe than the row that their gain is over: {', '.join(others)}.")
    return Section("", columns, notes)


def _plots(sheet: Sheet, name: str, folder: Path | None) -> list[str]:
    files = PLOTS.get(sheet.table.name, ()) if any(outcome.results for outcome in sheet.outcomes) else ()
    if files and folder:
        folder.mkdir(exist_ok=True)
        with TemporaryDirectory() as drawn:
            draw_plots(sheet.outcomes, tabulate(sheet.outcomes), Path(drawn))
            for file in files:  # a palette takes a third of the space
                Image.open(Path(drawn, file)).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(
                    folder / f"{name}-{file}", optimize=True
                )
    return [f"![{TITLES[file]}](results/{name}-{file})" for file in files]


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
    failures: dict[str, str] = {}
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
