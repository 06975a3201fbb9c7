"""What an engineer does: inspect a flight, and merge reviews into its reports."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from insulator.apis import load_detector
from insulator.core.errors import InsulatorError
from insulator.core.photo import UnreadablePhotoError
from insulator.core.wording import count
from insulator.inference.exported import SHIPPED, ExportedDetector, load_exported, thresholds_of
from insulator.inference.roles import Roles
from insulator.inference.runtimes import cores
from insulator.inspection.defects import likeness, read_urgency
from insulator.inspection.flight import Flight
from insulator.inspection.looking import Looker
from insulator.inspection.media import JOURNAL, REVIEWED, Source, find_sources, identity_of, read_capture
from insulator.inspection.records import URGENCY, ListFile, Settings, Shot
from insulator.inspection.reports import (
    DEFAULT_FORMATS,
    is_pictured,
    reviewed_shots,
    write_dataset,
    write_reports,
    writers_for,
)
from insulator.inspection.scanning import Scanner
from insulator.inspection.settling import blank_flight, recorded_flight, settle
from insulator.inspection.store import Journal, Outputs, is_original, migrations, open_journal
from insulator.inspection.towers import Tower, read_towers
from insulator.review import Log, Saved, read_edits, tell_open_pages

TOWER_DISTANCE = 50.0
FRAME_INTERVAL = 0.5
_MOST_WORKERS = 4  # each may hold a whole decoded photo
_SAMPLE = 50  # photos whose pixels are compared with a report's, where no name or size is the same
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
    tower_position: Sequence[str] = (),
    tower_distance: float | None = None,
    previous: str | Path | None = None,
    severity: Sequence[str] | None = None,
    urgency: str | Path | None = None,
    frame_interval: float = FRAME_INTERVAL,
    formats: Sequence[str] = DEFAULT_FORMATS,
    runtime: str = "auto",
    workers: int | None = None,
    progress: bool = False,
) -> Flight:
    """Find the defects in photos, videos and folders of them, and write the reports into the folder `out`.

    Files that `out` already holds results for are not examined again, and it remembers its tower list, tower
    distance, earlier flight and urgency table. `docs/inspection.md` explains the options.
    """
    for name, value in {"tower distance": tower_distance, "frame interval": frame_interval}.items():
        if value is not None and not 0 < value < float("inf"):
            raise InsulatorError(f"{name} must be above 0, not {value}")
    if score is not None and not 0 < score <= 1:
        raise InsulatorError(f"score must be above 0 and at most 1, not {score}")
    if (tower_id or tower_crs or tower_position) and not towers:
        raise InsulatorError(
            "--tower-position, --tower-id and --tower-crs describe a tower list, and there is no --towers"
        )
    if not isinstance(model, str | Path) and (preset, runtime, workers) != ("default", "auto", None):
        raise InsulatorError("a loaded model has its preset, runtime and workers: give those to `load_model`")
    writers_for(formats)
    out, notes = Path(out), list[str]()
    own = _flight_so_far(out)
    id_columns = (tower_id,) if isinstance(tower_id, str) else tuple(tower_id)
    list_file, listed = _tower_list(
        ListFile(os.fsencode(towers), id_columns, tower_crs, tuple(tower_position)) if towers else None, own, notes
    )
    earlier_source, earlier = _previous(previous, out, own)
    table = read_urgency(Path(urgency)) if urgency else own.settings.urgency if own else URGENCY
    sources = find_sources(_paths(paths))
    detector = load_model(model, preset, runtime, workers) if isinstance(model, str | Path) else model
    spec = detector.spec
    grades = _grades(severity, spec.roles)
    settings = Settings(
        model=_plain(detector.path.name),
        preset=detector.preset,
        runtime=detector.runtime,
        thresholds=dict.fromkeys(spec.classes, score) if score else thresholds_of(spec),
        string_class=spec.string_class,
        grades=grades,
        formats=list(formats),
        tower_distance=tower_distance or (own.settings.tower_distance if own else TOWER_DISTANCE),
        frame_interval=frame_interval,
        neither=[name for name in spec.roles.neither if name not in grades],
        urgency=table,
        tower_list=list_file,
        previous=earlier_source,
        notes=list(map(_plain, notes)),
    )
    out.mkdir(parents=True, exist_ok=True)
    del own  # another process may change it until the journal is held
    with open_journal(out, _PATIENCE) as journal:
        own = recorded_flight(journal) or blank_flight(out, settings)
        if _is_another_flight(own.shots or journal.scanned(), sources):
            raise InsulatorError(f"{out} holds the report of another flight; choose another --out")
        for name in writers_for(formats):
            Outputs(journal).free_name(name)
        tell_open_pages(out, own.record.run, unfinished=True)
        looker = Looker(detector, settings.thresholds, out if formats else None, is_pictured(formats))
        scanner = Scanner(looker, journal, own, frame_interval=frame_interval, workers=detector.callers)
        scanner.scan(sources, detector.digest(), progress)
        del detector, looker, scanner, sources  # the reports can use their memory
        scanned, own = journal.scanned(), recorded_flight(journal) or own  # with the edits made meanwhile
        migrations.remember_findings(journal, scanned, settings)
        migrations.place_verdicts(journal)
        journal.commit(settle(scanned, settings, listed, own, earlier))
        del scanned, own, earlier
        return write_reports(journal, _flight_in(journal))


def review(report: str | Path, verdicts: Paths = (), *, dataset: bool = True) -> Flight:
    """Merge files of verdicts, or other reports' reviews, into the folder `report`, and write its reports again.

    With `dataset`, the reviewed photos are copied to `report/reviewed`.
    """
    with finished(report) as (journal, flight):
        if files := _paths(verdicts):
            remarks = flight.remarks + _merge(journal, flight, files)
            flight = _flight_in(journal)
            flight.remarks = list(dict.fromkeys(remarks + flight.remarks))
        write_reports(journal, flight, reviewing=True)
        if dataset and (reviewed_shots(flight) or (flight.folder / REVIEWED).exists()):
            outputs = Outputs(journal)
            with outputs.writing(outputs.free_name(REVIEWED)) as draft:
                write_dataset(flight, draft)
        return flight


def load_flight(report: str | Path) -> Flight:
    """The flight whose reports are in a folder, with its review so far."""
    with finished(report) as (_, flight):
        return flight


def folder_of(report: str | Path) -> Path:
    folder = Path(report).parent if Path(report).is_file() else Path(report)
    if not (folder / JOURNAL).is_file():
        raise InsulatorError(f"{report}: not a folder that `insulator inspect` wrote")
    return folder


@contextmanager
def finished(report: str | Path, wait: float = _PATIENCE) -> Iterator[tuple[Journal, Flight]]:
    """Hold a report's journal. A rerun that was interrupted has changed nothing in its flight."""
    with open_journal(folder_of(report), wait) as journal:
        yield journal, _flight_in(journal)


def _flight_in(journal: Journal) -> Flight:
    if not (flight := recorded_flight(journal)):
        raise InsulatorError(
            f"{journal.folder}: the inspection is unfinished; run `insulator inspect` again to resume it"
        )
    return flight


def _flight_so_far(out: Path) -> Flight | None:
    if not (out / JOURNAL).is_file():
        return None
    with open_journal(out, _PATIENCE) as journal:
        return recorded_flight(journal)


def _tower_list(given: ListFile | None, own: Flight | None, notes: list[str]) -> tuple[ListFile | None, list[Tower]]:
    """Without one, a rerun reads the same file again, or else takes the towers that it held."""
    source = given or (own.settings.tower_list if own else None)
    if source and (given or Path(os.fsdecode(source.path)).is_file()):
        path = Path(os.fsdecode(source.path))
        towers = read_towers(path, source.id_columns, source.crs, notes.append, source.position_columns)
        return source._replace(path=os.fsencode(path.absolute())), towers
    if source:
        notes.append(f"The tower list {os.fsdecode(source.path)} is gone, so its towers are as the last run read them.")
    return source, own.record.towers[: own.record.listed] if own else []


def _previous(
    given: str | Path | None, out: Path, own: Flight | None
) -> tuple[tuple[bytes, str] | None, Flight | None]:
    """Without one, a rerun looks at the same flight again. If that is gone, what was taken from it stays."""
    if given:
        if (folder := folder_of(given).resolve()) == out.resolve():
            raise InsulatorError("--previous is the same folder as --out; give the new flight a folder of its own")
        flight = load_flight(given)
        return (os.fsencode(folder), flight.record.id), flight
    if not (source := own.settings.previous if own else None):
        return None, None
    folder = Path(os.fsdecode(source[0]))
    found = None if folder.resolve() == out.resolve() else _flight_so_far(folder)
    return source, found if found and found.record.id == source[1] else None


def _merge(journal: Journal, flight: Flight, files: Sequence[Path]) -> list[str]:
    """Nothing is added unless every file is for this flight. Return what each has added, in words."""
    known = {edit.photo for edit in flight.edits}.union(*(shot.keys for shot in flight.recorded))
    log, lines = {edit.id: edit for edit in flight.edits}, []
    for path in files:
        is_other_report = path.is_dir() and path.resolve() != journal.folder.resolve()
        edits, verdicts, _ = Saved(load_flight(path).edits, {}) if is_other_report else read_edits(path)
        if verdicts:
            if unknown := verdicts.keys() - journal.recall("places").keys():
                if len(unknown) == len(verdicts):
                    raise InsulatorError(
                        f"{path}: these verdicts are for another flight or model than {journal.folder}"
                    )
                journal.remember("verdicts", journal.recall("verdicts") | {each: verdicts[each] for each in unknown})
            edits = list(migrations.edits_of(verdicts, journal, path.name, list(log.values())))
        elif edits and known.isdisjoint(edit.photo for edit in edits):
            raise InsulatorError(
                f"{path}: these {count(len(edits), 'edit')} are for another flight than {journal.folder}"
            )
        new = {edit.id: edit for edit in edits if edit.id not in log}
        authors = Counter(edit.author for edit in new.values())
        added = ", ".join(f"{count(n, 'edit')} by {author}" for author, n in sorted(authors.items()))
        lines.append(_plain(f"Merged {path.name}: {added or 'nothing new'}."))
        log |= new
    Log(journal.folder).add(log.values())
    return lines


def _is_another_flight(shots: Sequence[Shot], sources: Mapping[str, Source]) -> bool:
    """Whether files were examined for `shots`, and none of them is among `sources`, even retagged or damaged."""
    known = list({shot.file: shot for shot in shots if not shot.problem}.values())
    by_size, by_name = defaultdict(list), defaultdict(list)
    for shot in known:
        by_size[shot.file_size].append(shot)
        by_name[shot.file.rpartition("/")[2]].append(shot)
    files = {name: source for name, source in sources.items() if os.path.isfile(source.path)}  # noqa: PTH113
    for name, (path, *_) in files.items():
        if any(is_original(path, shot) for shot in by_size[path.stat().st_size]):
            return False
        capture = read_capture(path) if by_name[path.name] else None
        if capture and capture.time and likeness(Shot(name, capture=capture)) in map(likeness, by_name[path.name]):
            return False
    digests, photos = {shot.digest for shot in known}, [each.path for each in files.values() if each.kind == "photo"]
    for path in photos[:: 1 + len(photos) // _SAMPLE] if known else ():
        with suppress(UnreadablePhotoError, OSError):
            if identity_of(path) in digests:
                return False
    return bool(known)


def _plain(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="replace").decode()


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def _grades(severity: Sequence[str] | None, roles: Roles) -> dict[str, int]:
    """By defect class, the worst first. Naming a class makes it a defect."""
    if severity is None:
        return roles.defects
    if unknown := [name for name in severity if name not in (*roles.defects, *roles.neither)]:
        raise InsulatorError(f"severity names {unknown[0]!r}, but the model's defects are {', '.join(roles.defects)}")
    return {name: len(severity) - place for place, name in enumerate(severity)}
