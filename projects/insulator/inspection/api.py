"""What an engineer does: inspect a flight, and merge reviews into its reports."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from insulator.apis import load_detector
from insulator.core.errors import InsulatorError
from insulator.core.wording import count
from insulator.inference.exported import SHIPPED, ExportedDetector, load_exported, thresholds_of
from insulator.inference.roles import Roles
from insulator.inference.runtimes import cores
from insulator.inspection.defects import keys_of
from insulator.inspection.flight import Flight, Settings
from insulator.inspection.looking import Looker
from insulator.inspection.media import JOURNAL, REVIEWED, Source, find_sources
from insulator.inspection.records import Shot
from insulator.inspection.reports import DEFAULT_FORMATS, reviewed_shots, write_dataset, write_reports, writers_for
from insulator.inspection.scanning import Scanner
from insulator.inspection.store import Journal, Outputs, is_original, migrations, open_journal
from insulator.inspection.towers import read_towers
from insulator.review import Edit, Log, Saved, read_edits

TOWER_DISTANCE = 50.0
FRAME_INTERVAL = 0.5
_MOST_WORKERS = 4  # each may hold a whole decoded photo
_PATIENCE = 30.0  # seconds to wait for a review's server to finish writing the reports

Paths = str | Path | Iterable[str | Path]


def load_model(
    model: str | Path = SHIPPED, preset: str = "default", runtime: str = "auto", workers: int | None = None
) -> ExportedDetector:
    """Load a model once, to give to `inspect` many times."""
    if workers is not None and workers < 1:
        raise InsulatorError(f"workers must be at least 1, not {workers}")
    callers = workers or min(cores(), _MOST_WORKERS)
    if Path(model).suffix.lower() != ".pth":
        return load_exported(model, preset, runtime=runtime, callers=callers)
    detector: Any = load_detector(model, preset, runtime=runtime)  # which alone imports torch
    detector.callers = callers
    return detector


def inspect(
    paths: Paths,
    out: str | Path,
    *,
    model: str | Path | ExportedDetector = SHIPPED,
    preset: str = "default",
    score: float | None = None,
    towers: str | Path | None = None,
    tower_id: Sequence[str] = (),
    tower_crs: str | None = None,
    tower_distance: float = TOWER_DISTANCE,
    previous: str | Path | None = None,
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
    if (tower_id or tower_crs) and not towers:
        raise InsulatorError("--tower-id and --tower-crs describe a tower list, and there is no --towers")
    if not isinstance(model, str | Path) and (preset, runtime, workers) != ("default", "auto", None):
        raise InsulatorError("a loaded model has its preset, runtime and workers: give those to `load_model`")
    writers_for(formats)
    out, notes = Path(out), list[str]()
    id_columns = [tower_id] if isinstance(tower_id, str) else tower_id
    tower_list = read_towers(Path(towers), id_columns, tower_crs, notes.append) if towers else []
    defective = _defective_towers(previous, out) if previous else None
    sources = find_sources(_paths(paths))
    detector = load_model(model, preset, runtime, workers) if isinstance(model, str | Path) else model
    spec = detector.spec
    grades = _grades(severity, spec.roles)
    settings = Settings(
        model=detector.path.name,
        preset=detector.preset,
        runtime=detector.runtime,
        thresholds=dict.fromkeys(spec.classes, score) if score else thresholds_of(spec),
        string_class=spec.string_class,
        severity=list(grades),
        formats=list(formats),
        towers=[(tower.id, *tower.position) for tower in tower_list],
        tower_distance=tower_distance,
        frame_interval=frame_interval,
        grades=grades,
        neither=[name for name in spec.roles.neither if name not in grades],
        previous=defective,
        notes=notes,
    )
    out.mkdir(parents=True, exist_ok=True)
    with open_journal(out, _PATIENCE) as journal:
        migrations.migrate(journal)
        known = journal.shots()
        if _is_another_flight(known, sources):
            raise InsulatorError(f"{out} holds the report of another flight; choose another --out")
        outputs = Outputs(journal)
        outputs.check(writers_for(formats))
        migrations.remember_findings(journal, known)
        del known
        journal.remember("settings", {})  # until the scan is complete, the reports stay as they are
        looker = Looker(detector, settings.thresholds, out if "html" in formats else None)
        scanner = Scanner(looker, journal, frame_interval=frame_interval, workers=detector.callers)
        scanner.scan(sources, detector.digest(), progress)
        del detector, looker, scanner, sources  # the reports can use their memory
        journal.remember("settings", asdict(settings))
        migrations.place_verdicts(journal)
        return write_reports(journal)


def review(report: str | Path, verdicts: Paths = (), *, dataset: bool = True) -> Flight:
    """Merge files of verdicts, or other reports' reviews, into the folder `report`, and write its reports again.

    With `dataset`, the reviewed photos are copied to `report/reviewed`.
    """
    with finished(report) as journal:
        if files := _paths(verdicts):
            _merge(journal, files)
        flight = write_reports(journal, reviewing=True)
        place = flight.folder / REVIEWED
        if dataset and ((shots := reviewed_shots(flight)) or place.exists()):
            outputs = Outputs(journal)
            outputs.check([REVIEWED])
            with outputs.writing(REVIEWED) as draft:
                write_dataset(flight, shots, draft, place)
        return flight


def load_flight(report: str | Path) -> Flight:
    """The flight whose reports are in a folder, with its review so far."""
    with finished(report) as journal:
        return Flight(journal)


def folder_of(report: str | Path) -> Path:
    folder = Path(report).parent if Path(report).is_file() else Path(report)
    if not (folder / JOURNAL).is_file():
        raise InsulatorError(f"{report}: not a folder that `insulator inspect` wrote")
    return folder


@contextmanager
def finished(report: str | Path, wait: float = _PATIENCE) -> Iterator[Journal]:
    with open_journal(folder_of(report), wait) as journal:
        if not journal.recall("settings"):
            raise InsulatorError(f"{report}: the inspection is unfinished; run `insulator inspect` again to resume it")
        migrations.migrate(journal)
        yield journal


def _merge(journal: Journal, files: Sequence[Path]) -> None:
    """Nothing is added unless every file is for this flight."""
    log, shots = Log(journal.folder), journal.shots()
    logged, _ = log.read()
    known = {edit.photo for edit in logged}.union(*map(keys_of, shots))
    new: list[Edit] = []
    for path in files:
        is_other_report = path.is_dir() and path.resolve() != journal.folder.resolve()
        edits, verdicts = Saved(load_flight(path).edits, {}) if is_other_report else read_edits(path)
        if verdicts:
            migrations.remember_findings(journal, shots)
            if unknown := verdicts.keys() - journal.recall("places").keys():
                if len(unknown) == len(verdicts):
                    raise InsulatorError(
                        f"{path}: these verdicts are for another flight or model than {journal.folder}"
                    )
                journal.remember("verdicts", journal.recall("verdicts") | {each: verdicts[each] for each in unknown})
            edits = list(migrations.edits_of(verdicts, journal, path.name, [*logged, *new]))
        elif edits and known.isdisjoint(edit.photo for edit in edits):
            raise InsulatorError(
                f"{path}: these {count(len(edits), 'edit')} are for another flight than {journal.folder}"
            )
        new += edits
    log.add(new)


def _is_another_flight(shots: Sequence[Shot], sources: Mapping[str, Source]) -> bool:
    """Whether files were examined for `shots`, and none of them is among `sources`."""
    known: dict[int, list[Shot]] = {}
    for shot in {shot.file: shot for shot in shots if not shot.problem}.values():
        known.setdefault(shot.file_size, []).append(shot)
    paths = (source.path for source in sources.values() if os.path.isfile(source.path))  # noqa: PTH113
    return bool(known) and not any(
        is_original(path, shot) for path in paths for shot in known.get(path.stat().st_size, ())
    )


def _defective_towers(previous: str | Path, out: Path) -> list[tuple[str, float, float]]:
    if folder_of(previous).resolve() == out.resolve():
        raise InsulatorError("--previous is the same folder as --out; give the new flight a folder of its own")
    flight = load_flight(previous)
    if not flight.towers:
        raise InsulatorError(f"{previous}: its photos have no positions, so there are no towers to compare")
    # A tower that the previous flight could not recheck is still taken to be defective.
    return [
        (each.tower.id, *each.tower.position)
        for each in flight.towers
        if each.findings or each.change == "not rechecked"
    ]


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def _grades(severity: Sequence[str] | None, roles: Roles) -> dict[str, int]:
    """By defect class, the worst first. Naming a class makes it a defect."""
    if severity is None:
        return roles.defects
    if unknown := [name for name in severity if name not in (*roles.defects, *roles.neither)]:
        raise InsulatorError(f"severity names {unknown[0]!r}, but the model's defects are {', '.join(roles.defects)}")
    return {name: len(severity) - place for place, name in enumerate(severity)}
