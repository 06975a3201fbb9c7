"""The outcome of an inspection, put together from its journal and its log of edits."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from insulator.core.wording import count
from insulator.inspection.defects import apply_edits, collect_findings, confirmed, link_repeats, rank_towers
from insulator.inspection.media import THERMAL, Position
from insulator.inspection.records import Coverage, Finding, Shot, TowerResult
from insulator.inspection.store import Journal
from insulator.inspection.towers import Placing, Tower, TowerIndex, defective_before, find_sites
from insulator.review import Log

_Towers = list[tuple[str, float, float]]


@dataclass(frozen=True)
class Settings:
    """What the reports need to know of how the flight was inspected."""

    model: str
    preset: str
    runtime: str
    thresholds: dict[str, float]  # for each of the model's classes, in their order
    string_class: str
    severity: list[str]  # defect classes, the worst first
    formats: list[str]
    towers: _Towers
    tower_distance: float
    frame_interval: float
    grades: dict[str, int] | None = None  # the same as numbers, where some classes are equal
    neither: list[str] = field(default_factory=list)  # the classes that are no string and no defect
    previous: _Towers | None = None  # the towers that had defects in an earlier flight
    notes: list[str] = field(default_factory=list)

    def is_defect(self, label: str) -> bool:
        """So is a class that only a reviewer, or an earlier model, has named."""
        return label != self.string_class and label not in self.neither

    @property
    def grade_of(self) -> dict[str, int]:
        return self.grades or {label: len(self.severity) - place for place, label in enumerate(self.severity)}


class Flight:
    folder: Path  # of the reports
    settings: Settings
    shots: list[Shot]  # the photos and video frames that were examined
    skipped: list[Shot]  # the files that could not be read, each with its `problem`
    set_aside: list[Shot]  # those that were left out on purpose, such as thermal photos
    findings: list[Finding]  # the worst first, and the rejected last
    towers: list[TowerResult]  # in the order to visit them; without a tower list, the sites that the photos form

    def __init__(self, journal: Journal) -> None:
        self.folder, self.paths = journal.folder, journal.paths()
        self.settings = settings = Settings(**journal.recall("settings"))
        everything = journal.shots()
        towers, self.placings = self._place(everything)
        everything = [self._without_stray_hit(shot) for shot in everything]
        self.skipped = [shot for shot in everything if shot.problem and not shot.aside]
        self.set_aside = [shot for shot in everything if shot.aside]
        self.edits, self.edit_number = Log(self.folder).read()
        self.unplaced_verdicts = sum(map(bool, journal.recall("verdicts").values()))  # of format 1
        defects = set(filter(settings.is_defect, settings.thresholds))
        linked = link_repeats([shot for shot in everything if not shot.problem], defects)
        self.shots, self.stray_edits = apply_edits(linked, self.edits)
        self._coverage = {shot.name: Coverage.of(shot, settings.string_class) for shot in self.shots}
        self.findings = collect_findings(
            self.distinct,
            {name: placing.tower for name, placing in self.placings.items()},
            string_class=settings.string_class,
            is_defect=settings.is_defect,
            grades=settings.grade_of,
        )
        defective = None
        if settings.previous is not None:
            defective, lost = defective_before(towers, _towers(settings.previous), settings.tower_distance)
            towers, defective = towers + lost, defective.union(lost)
        evidence = ((shot, self.coverage(shot)) for shot in (*self.distinct, *self.skipped, *self.set_aside))
        self.towers = rank_towers(towers, self.standing, evidence, self.placings, defective)

    def _place(self, shots: list[Shot]) -> tuple[list[Tower], dict[str, Placing]]:
        if not (towers := _towers(self.settings.towers)):
            return find_sites({shot.name: shot.capture for shot in shots}, self.settings.tower_distance)
        index = TowerIndex(towers)
        placings = ((shot.name, index.place(shot.capture, self.settings.tower_distance)) for shot in shots)
        return towers, {name: placing for name, placing in placings if placing}

    def _without_stray_hit(self, shot: Shot) -> Shot:
        placing = self.placings.get(shot.name)
        return replace(shot, capture=shot.capture._replace(target=None)) if placing and placing.stray else shot

    def path_of(self, shot: Shot) -> Path:
        return Path(self.paths[shot.file])

    def tower_of(self, shot: Shot) -> Tower | None:
        return placing.tower if (placing := self.placings.get(shot.name)) else None

    def coverage(self, shot: Shot) -> Coverage:
        return self._coverage.get(shot.name, Coverage(0, ()))

    @cached_property
    def distinct(self) -> list[Shot]:
        """The shots that are no copy of another."""
        return [shot for shot in self.shots if not shot.copy_of]

    @cached_property
    def standing(self) -> list[Finding]:
        """The findings that nobody has rejected, or that someone else has confirmed."""
        return [finding for finding in self.findings if finding.verdict != "rejected"]

    @cached_property
    def not_inspected(self) -> list[Shot]:
        """The photos that cannot clear a tower, and one frame of each video of which no frame can."""
        inspected = {shot.file for shot in self.distinct if self.coverage(shot).clears}
        chosen: dict[str, Shot] = {}
        for shot in sorted(self.distinct, key=lambda shot: not self.coverage(shot).has_string):
            if shot.file not in inspected:
                chosen.setdefault(shot.file, shot)
        return [chosen[file] for file in sorted(chosen)]

    @cached_property
    def notes(self) -> list[str]:
        """What limits the result, for the engineer to read."""
        return list(_notes(self))

    def summary(self) -> str:
        return "\n".join([*_lines(self), *self.notes])


def _towers(listed: _Towers) -> list[Tower]:
    return [Tower(name, Position(*position)) for name, *position in listed]


def _lines(flight: Flight) -> Iterator[str]:
    frames = sum(shot.frame is not None for shot in flight.distinct)
    examined = count(len(flight.distinct) - frames, "photo") + (f", {count(frames, 'video frame')}" if frames else "")
    labels = _tallied(Counter(finding.box.label for finding in flight.standing))
    yield f"{examined}: {count(len(flight.standing), 'finding')}" + (f" ({labels})" if labels else "")
    verdicts = Counter(finding.verdict for finding in flight.findings)
    if verdicts.keys() - {None}:
        rest = {"disputed": verdicts["disputed"], "still to review": verdicts[None]}
        yield f"Reviewed: {verdicts['confirmed']:,} confirmed, {verdicts['rejected']:,} rejected" + "".join(
            f", {n:,} {what}" for what, n in rest.items() if n
        )
    if flight.towers:
        states = Counter(result.status for result in flight.towers)
        yield (
            f"{'Towers' if flight.settings.towers else 'Sites'}: {states['defects']:,} to visit, "
            f"{states['not inspected']:,} not inspected, {states['no findings']:,} with no findings"
        )
        for rank, result in enumerate(flight.towers[: min(5, states["defects"])], 1):
            yield f"  {rank}. {result.tower.id}: {result.findings[0].box.label} {result.findings[0].box.score:.2f}"
    if flight.settings.previous is not None:
        yield f"Since the previous flight: {_tallied(Counter(each.change for each in flight.towers)) or 'no change'}"
    causes = Counter(flight.coverage(shot).has_string for shot in flight.not_inspected)
    for has_string, cause in ((False, "no string was found"), (True, "strings were not examined")):
        if causes[has_string]:
            yield f"Not inspected, because {cause}: {count(causes[has_string], 'file')}"
    if flight.set_aside:
        thermal = sum(shot.problem == THERMAL for shot in flight.set_aside)
        kinds = Counter({"thermal": thermal, "raw or preview": len(flight.set_aside) - thermal})
        yield f"Set aside: {count(len(flight.set_aside), 'file')} ({_tallied(kinds)})"
    if flight.skipped:
        yield f"Skipped: {count(len(flight.skipped), 'file')}; see {flight.folder / 'skipped.csv'}"
    if (
        flight.edits
        and not (verdicts[None] or verdicts["disputed"])
        and all(shot.checked_by for shot in flight.distinct)
    ):
        yield "The review is complete: every finding has a verdict, and every photo was checked"


def _notes(flight: Flight) -> Iterator[str]:
    settings = flight.settings
    yield from settings.notes
    if settings.string_class not in settings.thresholds:
        yield f"The model has no class {settings.string_class!r}, so no photo counts as inspected."
    if unplaced := flight.unplaced_verdicts:
        yield f"Kept but not applied, for findings that this run did not make: {count(unplaced, 'verdict')}."
    if stray := flight.stray_edits:
        defects = [edit for edit in confirmed(stray) if edit.origin and settings.is_defect(edit.origin.label)]
        names = sorted({edit.file for edit in defects or stray})
        among = f" They confirm {count(len({(e.photo, e.origin) for e in defects}), 'defect')}." if defects else ""
        yield (
            f"Kept but not applied, for photos that this run did not examine, such as {names[0]}: "
            f"{count(len(stray), 'edit')}.{among}"
        )
    if unexamined := tuple(why for shot in flight.distinct for why in flight.coverage(shot).unexamined):
        yield f"In all photos together, {Coverage(0, unexamined).reason}."
    if copies := {shot.file for shot in flight.shots if shot.copy_of}:
        yield f"Counted once, because another file has the same content: {count(len(copies), 'file')}."
    remarks = defaultdict(set)
    for shot in flight.shots:
        placing = flight.placings.get(shot.name)
        remarks[shot.capture.remark].add(shot.file)
        if placing and placing.stray:
            remarks["the rangefinder missed the tower, so the drone's own position was used"].add(shot.file)
    for remark, files in remarks.items():
        if remark:
            yield f"In {count(len(files), 'file')}, such as {min(files)}, {remark}."
    if flight.towers:
        yield from _unplaced(flight)


def _unplaced(flight: Flight) -> Iterator[str]:
    reach, positions = flight.settings.tower_distance, [shot.capture.position for shot in flight.distinct]
    if unplaced := positions.count(None):
        yield f"Without a position, and so without a tower: {count(unplaced, 'photo')}."
    far = sum(flight.tower_of(shot) is None for shot in flight.distinct) - unplaced
    if far and not flight.placings:
        index = TowerIndex([result.tower for result in flight.towers])
        closest = min(index.nearest(position)[1] for position in positions if position)
        yield (
            f"No photo is within {reach:g} m of a tower; the closest is {closest:,.0f} m away. "
            "Check the tower list, the order of its latitude and longitude, and --tower-distance."
        )
    elif far:
        yield f"More than {reach:g} m from every tower: {count(far, 'photo')}."
    if homeless := sum(finding.tower is None for finding in flight.standing):
        yield f"Not in the tower ranking, for want of a tower: {count(homeless, 'finding')}."


def _tallied(counts: Counter) -> str:
    return ", ".join(f"{n:,} {what}" for what, n in counts.items() if what and n)
