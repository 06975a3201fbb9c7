"""The end of a run: what it saw is joined with what was known, into the record that the reports are made from."""

import uuid
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from insulator.core.wording import count
from insulator.inspection.defects import count_strings, enter, inherit, link_repeats, with_tracks_entered
from insulator.inspection.flight import Flight
from insulator.inspection.records import Before, Box, Record, Settings, Shot, TowerResult, defect_id
from insulator.inspection.store import Journal, copy_pictures, migrations
from insulator.inspection.towers import Placing, Tower, TowerIndex, find_sites, match_towers, name_sites, site_number
from insulator.review import LOG, Log


def recorded_flight(journal: Journal) -> Flight | None:
    """As the last finished run left it, with its review. Edits that the log has lost are put back."""
    if not (record := journal.record() or _migrated(journal)):
        return None
    log, remarks = Log(journal.folder), []
    edits, _ = log.read()
    logged = {edit.id for edit in edits}
    if lost := [edit for edit in journal.spare_edits() if edit.id not in logged]:
        log.add(lost)
        edits, _ = log.read()
        remarks.append(
            f"{LOG} was missing or out of date. Put back from the reports' own copy: {count(len(lost), 'edit')}."
        )
    if waiting := sum(map(bool, journal.recall("verdicts").values())):
        remarks.append(f"Kept but not applied, for findings that this run did not make: {count(waiting, 'verdict')}.")
    return Flight(journal.folder, record, edits, remarks, unfinished=journal.is_unfinished)


def blank_flight(folder: Path, settings: Settings) -> Flight:
    """What is known before a folder's first run."""
    return Flight(folder, Record("", replace(settings, previous=None), [], []), Log(folder).read()[0])


def _migrated(journal: Journal) -> Record | None:
    if not (run := migrations.earlier_run(journal)):
        return None
    record = settle(run.shots, run.settings, run.towers, blank_flight(journal.folder, run.settings), None)
    if run.defective is not None:  # which is all that it knew of the flight before it
        names = match_towers(run.defective, record.towers, run.settings.tower_distance)
        lost = [each._replace(id=f"{each.id} of the previous flight") for each in run.defective if each.id not in names]
        before = dict.fromkeys([*names.values(), *(each.id for each in lost)], Before(had_defects=True))
        record = replace(record, towers=record.towers + lost, before=before)
    unposed = (shot for shot in record.shots if shot.capture.heading is None)
    record = replace(record, provisional=frozenset(box.defect for shot in unposed for box in shot.boxes if box.defect))
    journal.commit(record)
    migrations.forget_earlier_run(journal)
    return record


def settle(
    scanned: Sequence[Shot], settings: Settings, listed: Sequence[Tower], own: Flight, previous: Flight | None
) -> Record:
    """`own` is the folder's flight until now. It gets the edits and pictures of what is taken from `previous`."""
    defects = set(filter(settings.is_defect, settings.thresholds))
    shots = link_repeats([shot for shot in scanned if not shot.problem], defects)
    shots = inherit([*shots, *(shot for shot in scanned if shot.problem)], _known(own, None))
    from_own = len(shots)
    if previous:
        shots = inherit(shots, _known(previous, previous.name))
        copy_pictures(previous.folder, own.folder, shots[from_own:])
        keys = {key for shot in shots for key in shot.keys}
        Log(own.folder).add(edit for edit in previous.edits if edit.photo in keys)
    towers, shots = _place(with_tracks_entered(shots), settings, listed, own, previous)

    before, inherited, locations = own.record.before, own.record.inherited, own.record.locations
    if previous:
        before = {result.tower.id: _before(result) for result in previous.towers}
        names = _adopt(towers, previous, shots[from_own:], before, settings)
        shots[from_own:] = _renamed(shots[from_own:], names)
        before = {names[name]: state for name, state in before.items() if name in names}
        inherited |= {defect.id for defect in previous.defects}
        locations = previous.record.locations | locations
    names = _adopt(towers, own, shots[:from_own], {} if previous else before or {}, settings)
    shots[:from_own] = _renamed(shots[:from_own], names)
    if before and not previous:
        before = {names[name]: state for name, state in before.items() if name in names}

    highest = max(own.record.highest_site, previous.record.highest_site if previous else 0, *map(site_number, towers))
    record = Record(
        own.record.id or uuid.uuid4().hex,
        settings,
        shots,
        towers,
        listed=len(listed),
        highest_site=highest,
        strings=count_strings(shots, towers, settings.string_class),
        before=before,
        inherited=inherited,
        locations=locations,
        after=(previous.record.after if previous else {}) | own.record.after,
        run=own.record.run + 1,
    )
    loose = own.record.provisional
    if previous and settings.previous != own.settings.previous:  # its defects take the ids that they had before
        loose |= {defect.id for defect in own.defects} - inherited
    return _entered(record, own.folder, loose)


def _known(flight: Flight, earlier: str | None) -> Iterator[tuple[Shot, Sequence[Box]]]:
    """Of an `earlier` flight, what was rejected is left behind."""
    precious: dict[str, list[Box]] = {}
    for defect in flight.defects:
        for each in () if earlier and defect.state == "rejected" else defect.sightings:
            precious.setdefault(each.shot.key, []).append(each.box)
    for shot in flight.recorded:
        if not shot.copy_of:
            yield replace(shot, flight=shot.flight or earlier) if earlier else shot, precious.get(shot.key, ())


def _place(
    shots: Sequence[Shot], settings: Settings, listed: Sequence[Tower], own: Flight, previous: Flight | None
) -> tuple[list[Tower], list[Shot]]:
    """The towers or sites, and the shots with those of this flight placed."""
    captures = {number: shot.capture for number, shot in enumerate(shots) if not shot.flight}
    placings: Mapping[int, Placing | None]
    if listed:
        towers, index = list(listed), TowerIndex(listed)
        placings = {number: index.place(capture, settings.tower_distance) for number, capture in captures.items()}
    else:
        centres, members = find_sites(captures, settings.tower_distance)
        was_at = {key: shot.tower for shot in own.recorded if shot.tower and not shot.flight for key in shot.keys}
        votes = Counter((site, was_at[shots[at].key]) for at, site in members.items() if shots[at].key in was_at)
        flights = [own, *filter(None, [previous])]
        earlier = [each.record.towers for each in flights]
        highest = max(each.record.highest_site for each in flights)
        towers = name_sites(centres, votes, earlier, highest, settings.tower_distance)
        placings = {number: Placing(towers[site]) for number, site in members.items()}

    def placed(shot: Shot, placing: Placing | None) -> Shot:
        if not placing:
            return replace(shot, tower=None, rival=None)
        capture = shot.capture._replace(target=None, distance=None) if placing.stray else shot.capture
        rival = placing.rival.id if placing.rival else None
        return replace(shot, tower=placing.tower.id, rival=rival, stray=placing.stray, capture=capture)

    return towers, [shot if shot.flight else placed(shot, placings.get(at)) for at, shot in enumerate(shots)]


def _before(result: TowerResult) -> Before:
    unresolved = result.change in ("not seen again", "not rechecked")
    return Before(bool(result.defects) or unresolved, result.evidence == "no findings")


def _adopt(
    towers: list[Tower], source: Flight, shots: Iterable[Shot], before: Mapping[str, Before], settings: Settings
) -> dict[str, str]:
    """What the towers of `source` are called now. One that has a history and matches none is added to `towers`."""
    wanted = {shot.tower for shot in shots if shot.flight} | {name for name in before if before[name].had_defects}
    if not (wanted or before):
        return {}
    names, taken = match_towers(source.record.towers, towers, settings.tower_distance), {each.id for each in towers}
    for tower in source.record.towers:
        if tower.id in wanted and tower.id not in names:
            name = tower.id
            while name in taken:
                name += f" of {source.name}"
            taken.add(name)
            towers.append(tower._replace(id=name))
            names[tower.id] = name
    return names


def _renamed(shots: Iterable[Shot], names: Mapping[str, str]) -> list[Shot]:
    return [
        replace(shot, tower=names.get(shot.tower or ""), rival=names.get(shot.rival or "")) if shot.flight else shot
        for shot in shots
    ]


def _entered(record: Record, folder: Path, loose: Container[str]) -> Record:
    """With every box of a defect under an id, and each defect located."""
    edits, _ = Log(folder).read()
    draft = Flight(folder, record, edits)
    locator, names, after = draft.locator, dict[str, str](), dict(record.after)
    for findings, name, repaired in enter(draft.defects, locator, loose):
        names |= {each.defect: name for each in findings}
        after |= {name: repaired} if repaired else {}
    by_group = {each.box.group: each.defect for each in draft.sightings if each.box.group}

    def entered(shot: Shot, box: Box) -> Box:
        if shot.copy_of or not record.settings.is_defect(box.label):
            return box
        name = box.defect or by_group.get(box.group or "") or defect_id(shot.key, box.origin)
        name = names.get(name, name)
        # Two defects' boxes may now lie on one track, and must stay two findings.
        return box._replace(defect=name, group=box.group and f"{box.group.removesuffix(name).rstrip()} {name}")

    shots = [replace(shot, boxes=tuple(entered(shot, box) for box in shot.boxes)) for shot in record.shots]
    record = replace(record, shots=shots, after=after, locations=locator.known)
    flight = Flight(folder, record, edits)
    earlier = (each for each in flight.defects if each.change in ("seen again", "not seen again") or each.after)
    looks = {each.id: found for each in earlier if (found := flight.locator.looks(each))}
    return replace(record, locations=flight.locator.used, looks=looks)
