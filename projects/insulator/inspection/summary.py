"""A flight in words: its totals, and what limits them."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from insulator.inspection.records import Coverage, count
from insulator.inspection.reviewing.resolve import confirmed
from insulator.inspection.sources import THERMAL
from insulator.inspection.towers import TowerIndex

if TYPE_CHECKING:
    from insulator.inspection.flight import Flight


def lines(flight: Flight) -> Iterator[str]:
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


def notes(flight: Flight) -> Iterator[str]:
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
