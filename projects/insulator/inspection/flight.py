"""The state of a line: a run's record with the log of edits applied."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from insulator.core.wording import count
from insulator.inspection.defects import Locator, apply_edits, collect_defects, collect_findings, rank_towers
from insulator.inspection.media import THERMAL
from insulator.inspection.records import CLOSED, Coverage, Defect, Finding, Record, Settings, Shot, TowerResult
from insulator.inspection.store import path_of
from insulator.inspection.towers import Tower, TowerIndex
from insulator.review import Edit


class Flight:
    folder: Path  # of the reports
    settings: Settings
    defects: list[Defect]  # whichever run or flight saw them: the worst first, and the closed last
    findings: list[Finding]  # the last run's sightings of them: the worst first, and the closed last
    shots: list[Shot]  # the photos and video frames that the last run examined
    skipped: list[Shot]  # the files that it could not read, each with its `problem`
    set_aside: list[Shot]  # those that it left out on purpose, such as thermal photos
    recorded: list[Shot]  # `shots` with their lapsed boxes, and the photos that are kept from other runs and flights
    sightings: list[Finding]  # in all of those

    def __init__(
        self,
        folder: Path,
        record: Record,
        edits: Sequence[Edit],
        remarks: Sequence[str] = (),
        *,
        unfinished: bool = False,
    ) -> None:
        self.folder, self.record, self.settings, self.edits = folder, record, record.settings, list(edits)
        self.remarks = list(remarks)  # on the folder's files
        self.unfinished = unfinished  # a later run has begun, and its photos are not here yet
        self.skipped = [shot for shot in record.shots if shot.problem and not shot.aside]
        self.set_aside = [shot for shot in record.shots if shot.aside]
        self.recorded, self.stray_edits = apply_edits([shot for shot in record.shots if not shot.problem], edits)
        self.shots = [_as_it_is_now(shot) for shot in self.recorded if not shot.kept]
        self._towers = {tower.id: tower for tower in record.towers}
        self.sightings = collect_findings(self.recorded, self._towers, self.settings)
        self.findings = [each for each in self.sightings if each.is_current]
        self.locator = Locator(record)
        self.defects = collect_defects(self.sightings, record, self.locator)

    @cached_property
    def towers(self) -> list[TowerResult]:
        """In the order to visit them. Without a tower list, they are the sites that the photos form."""
        evidence = ((shot, self.coverage(shot)) for shot in (*self.distinct, *self.skipped, *self.set_aside))
        return rank_towers(self.record, self.defects, evidence)

    @property
    def name(self) -> str:
        return self.folder.resolve().name.encode(errors="replace").decode()

    def path_of(self, shot: Shot) -> Path:
        return path_of(shot)

    def tower_of(self, shot: Shot) -> Tower | None:
        return self._towers.get(shot.tower or "")

    def coverage(self, shot: Shot) -> Coverage:
        return self._coverage.get(shot.name, Coverage())

    @cached_property
    def _coverage(self) -> dict[str, Coverage]:
        return {shot.name: Coverage.of(shot, self.settings.string_class) for shot in self.shots}

    @cached_property
    def distinct(self) -> list[Shot]:
        """The shots that are no copy of another."""
        return [shot for shot in self.shots if not shot.copy_of]

    @cached_property
    def open_defects(self) -> list[Defect]:
        return [defect for defect in self.defects if defect.is_open]

    @cached_property
    def standing(self) -> list[Finding]:
        """The findings that nobody has rejected or marked as repaired."""
        return [finding for finding in self.findings if finding.verdict not in CLOSED]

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


def _as_it_is_now(shot: Shot) -> Shot:
    if any(box.dormant for box in shot.boxes):
        return replace(shot, boxes=tuple(box for box in shot.boxes if not box.dormant))
    return shot


def _lines(flight: Flight) -> Iterator[str]:
    frames = sum(shot.frame is not None for shot in flight.distinct)
    examined = count(len(flight.distinct) - frames, "photo") + (f", {count(frames, 'video frame')}" if frames else "")
    yield f"{examined}: {count(len(flight.standing), 'finding')}"
    labels = _tallied(Counter(defect.label for defect in flight.open_defects))
    yield f"Open defects: {len(flight.open_defects):,}" + (f" ({labels})" if labels else "")
    states = Counter(defect.state for defect in flight.defects)
    if states.keys() - {"suspected"}:
        rest = {"repaired": states["repaired"], "disputed": states["disputed"], "still to review": states["suspected"]}
        yield f"Reviewed: {states['confirmed']:,} confirmed, {states['rejected']:,} rejected" + "".join(
            f", {n:,} {what}" for what, n in rest.items() if n
        )
    if flight.towers:
        statuses = Counter(result.status for result in flight.towers)
        partly = f"{statuses['partly inspected']:,} partly inspected, " if statuses["partly inspected"] else ""
        yield (
            f"{'Towers' if flight.record.listed else 'Sites'}: {statuses['defects']:,} to visit, "
            f"{statuses['not inspected']:,} not inspected, {partly}{statuses['no findings']:,} with no findings"
        )
        for rank, result in enumerate(flight.towers[: min(5, statuses["defects"])], 1):
            worst, more = result.defects[0], len(result.defects) - 1
            facts = f"{worst.label}, {worst.how_urgent}", worst.where, more and f"and {more:,} more"
            yield f"  {rank}. {result.tower.id}: {'; '.join(fact for fact in facts if isinstance(fact, str) and fact)}"
    if flight.record.before is not None:
        changes = _tallied(Counter(defect.change for defect in flight.open_defects))
        yield f"Open defects, since the previous flight: {changes or 'none to compare'}"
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
    settled = not (states["suspected"] or states["disputed"])
    if flight.unfinished:
        yield "A later inspection of this folder was interrupted. Run it again to add its photos"
    elif flight.edits and settled and all(shot.checked_by for shot in flight.distinct):
        yield "The review is complete: every defect has a verdict, and every photo was checked"


def _notes(flight: Flight) -> Iterator[str]:
    settings = flight.settings
    yield from (*settings.notes, *flight.remarks)
    if settings.string_class not in settings.thresholds:
        yield f"The model has no class {settings.string_class!r}, so no photo counts as inspected."
    if lapsed := sum(not (each.change or each.is_current) for each in flight.open_defects):
        yield f"Found only by an earlier run, and open until a reviewer closes them: {count(lapsed, 'defect')}."
    if stray := flight.stray_edits:
        yield (
            f"Kept but not applied, for photos that this run did not examine, such as "
            f"{min(edit.file for edit in stray)}: {count(len(stray), 'edit')}."
        )
    if unexamined := tuple(why for shot in flight.distinct for why in flight.coverage(shot).unexamined):
        yield f"In all photos together, {Coverage(0, unexamined).reason}."
    if copies := {shot.file for shot in flight.shots if shot.copy_of}:
        yield f"Counted once, because another file has the same pixels: {count(len(copies), 'file')}."
    remarks = defaultdict(set)
    for shot in flight.shots:
        remarks[shot.capture.remark].add(shot.file)
        if shot.stray:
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
    far = sum(shot.tower is None for shot in flight.distinct) - unplaced
    if far and far + unplaced == len(positions):
        index = TowerIndex(flight.record.towers)
        closest = min(index.nearest(position)[1] for position in positions if position)
        yield (
            f"No photo is within {reach:g} m of a tower; the closest is {closest:,.0f} m away. "
            "Check the tower list, the order of its latitude and longitude, and --tower-distance."
        )
    elif far:
        yield f"More than {reach:g} m from every tower: {count(far, 'photo')}."
    if homeless := sum(defect.tower is None for defect in flight.open_defects):
        yield f"Not in the tower ranking, for want of a tower: {count(homeless, 'defect')}."


def _tallied(counts: Counter) -> str:
    return ", ".join(f"{n:,} {what}" for what, n in counts.items() if what and n)
