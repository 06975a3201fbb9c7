"""What an engineer does: inspect a flight, and apply verdicts to it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.inference.exported import SHIPPED, ExportedDetector, load_exported, thresholds_of
from insulator.inference.runtimes import cores
from insulator.inference.spec import ModelSpec
from insulator.inspection.examine import Examiner
from insulator.inspection.flight import Flight, Settings
from insulator.inspection.journal import JOURNAL, Journal, open_journal
from insulator.inspection.outputs import Outputs
from insulator.inspection.reports import DEFAULT_FORMATS, write_reports, writers_for
from insulator.inspection.reviewed import reviewed_shots, write_dataset
from insulator.inspection.scan import Scanner
from insulator.inspection.sources import REVIEWED, find_sources
from insulator.inspection.tower_list import read_towers
from insulator.inspection.verdicts import read_verdicts

TOWER_DISTANCE = 50.0
FRAME_INTERVAL = 0.5
SEVERITY = ("broken", "flashover")
_MOST_WORKERS = 4  # each may hold a whole decoded photo

Paths = str | Path | Iterable[str | Path]


def load_model(
    model: str | Path = SHIPPED, preset: str = "default", runtime: str = "auto", workers: int | None = None
) -> ExportedDetector:
    """Load a model once, to give to `inspect` many times."""
    if workers is not None and workers < 1:
        raise InsulatorError(f"workers must be at least 1, not {workers}")
    return load_exported(model, preset, runtime=runtime, callers=workers or min(cores(), _MOST_WORKERS))


def inspect(
    paths: Paths,
    out: str | Path,
    *,
    model: str | Path | ExportedDetector = SHIPPED,
    preset: str = "default",
    score: float | None = None,
    towers: str | Path | None = None,
    tower_distance: float = TOWER_DISTANCE,
    severity: Sequence[str] | None = None,
    frame_interval: float = FRAME_INTERVAL,
    formats: Sequence[str] = DEFAULT_FORMATS,
    runtime: str = "auto",
    workers: int | None = None,
    progress: bool = False,
) -> Flight:
    """Find the defects in photos, videos and folders of them, and write the reports into the folder `out`.

    Files that `out` already holds results for are not examined again. `docs/inspection.md` explains the options.
    """
    for name, value in {"tower distance": tower_distance, "frame interval": frame_interval}.items():
        if not 0 < value < float("inf"):
            raise InsulatorError(f"{name} must be above 0, not {value}")
    if score is not None and not 0 < score <= 1:
        raise InsulatorError(f"score must be above 0 and at most 1, not {score}")
    reports = writers_for(formats)
    tower_list = read_towers(Path(towers)) if towers else []
    sources = find_sources(_paths(paths))
    if isinstance(model, ExportedDetector) and (preset, runtime, workers) != ("default", "auto", None):
        raise InsulatorError("a loaded model has its preset, runtime and workers: give those to `load_model`")
    detector = model if isinstance(model, ExportedDetector) else load_model(model, preset, runtime, workers)
    spec, out = detector.spec, Path(out)
    settings = Settings(
        model=detector.path.name,
        preset=detector.preset,
        runtime=detector.runtime,
        thresholds=dict.fromkeys(spec.classes, score) if score else thresholds_of(spec),
        string_class=spec.string_class,
        severity=_severity(severity, spec),
        formats=list(formats),
        towers=[(tower.id, *tower.position) for tower in tower_list],
        tower_distance=tower_distance,
        frame_interval=frame_interval,
    )
    out.mkdir(parents=True, exist_ok=True)
    with open_journal(out) as journal:
        if journal.holds_another_flight(sources):
            raise InsulatorError(f"{out} holds the report of another flight; choose another --out, or delete it")
        outputs = Outputs(journal)
        outputs.check(reports)
        journal.remember("settings", {})  # until the scan is complete there is nothing to review
        outputs.remove_all_but([REVIEWED])
        examiner = Examiner(detector, settings.thresholds, out if "html" in formats else None)
        scanner = Scanner(examiner, journal, frame_interval=frame_interval, workers=detector.callers)
        scanner.scan(sources, detector.digest(), progress)
        del detector, examiner, scanner, sources  # the reports can use their memory
        journal.remember("settings", asdict(settings))
        return _report(journal, outputs)


def review(report: str | Path, verdicts: Paths, *, dataset: bool = True) -> Flight:
    """Apply saved verdicts to the reports in the folder `report`, and write the reviewed photos to `report/reviewed`.

    Verdicts add to those applied before, and a later file overrules an earlier one.
    """
    folder = Path(report).parent if Path(report).is_file() else Path(report)
    if not (folder / JOURNAL).is_file():
        raise InsulatorError(f"{report}: not a folder that `insulator inspect` wrote")
    with open_journal(folder) as journal:
        if not journal.recall("settings"):
            raise InsulatorError(f"{report}: the inspection is unfinished; run `insulator inspect` again to resume it")
        known, merged = {finding.id for finding in Flight(journal).findings}, journal.recall("verdicts")
        for path in _paths(verdicts):
            given = read_verdicts(path)
            if given and known.isdisjoint(given):
                raise InsulatorError(f"{path}: these verdicts are for another flight or model than {report}")
            merged |= given
        outputs = Outputs(journal)
        outputs.check([*writers_for(journal.recall("settings")["formats"]), *([REVIEWED] if dataset else [])])
        journal.remember("verdicts", merged)
        flight = _report(journal, outputs)
        if dataset and ((shots := reviewed_shots(flight)) or (folder / REVIEWED).exists()):
            with outputs.writing(REVIEWED) as path:
                write_dataset(flight, shots, path)
        return flight


def _report(journal: Journal, outputs: Outputs) -> Flight:
    flight = Flight(journal)
    write_reports(flight, outputs)
    return flight


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def _severity(given: Sequence[str] | None, spec: ModelSpec) -> list[str]:
    defects = [name for name in spec.classes if name != spec.string_class]
    if given is None:  # an order that leaves out some of a model's classes would bury them
        return [name for name in SEVERITY if name in defects] if set(defects) <= set(SEVERITY) else []
    if unknown := [name for name in given if name not in defects]:
        raise InsulatorError(f"severity names {unknown[0]!r}, but the model's defects are {', '.join(defects)}")
    return list(given)
