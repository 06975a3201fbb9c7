"""What a work order says and shows, in either format."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw

from insulator.core.wording import count
from insulator.inference.boxes import Corners
from insulator.inspection.flight import Flight
from insulator.inspection.media import Position
from insulator.inspection.records import URGENCY, Defect, Finding, TowerResult
from insulator.inspection.store import Region, crop_name, crop_region, level_name, preview_name
from insulator.inspection.towers import Tower
from insulator.review import PRIORITIES

MOST_PICTURED = 300  # defects; more would make a file too large to send

_WHOLE, _CLOSE = (660, 440), (400, 300)  # the most pixels
CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_NO_TOWER = "No tower"
SIGNATURES = ("Issued by", "Work done by", "Accepted by")


class Stop(NamedTuple):
    number: int
    tower: Tower | None
    defects: list[Defect]

    @property
    def name(self) -> str:
        return self.tower.id if self.tower else _NO_TOWER

    @property
    def details(self) -> dict[str, str]:
        return dict(self.tower.details) if self.tower else {}

    @property
    def confirmed(self) -> int:
        return sum(defect.state == "confirmed" for defect in self.defects)

    @property
    def urgency(self) -> str:
        """Of its confirmed defects, if it has any."""
        deciding = (each for each in self.defects if each.state == "confirmed" or not self.confirmed)
        return min((each.urgency for each in deciding), key=PRIORITIES.index)


class Pictures(NamedTuple):
    string: bytes | None = None
    whole: bytes | None = None
    close: bytes | None = None


def stops_of(flight: Flight) -> list[Stop]:
    """Those with a confirmed defect come first, in the order of their worst."""
    towers = defaultdict(list)
    for defect in sorted(flight.open_defects, key=lambda defect: defect.state != "confirmed"):
        towers[defect.tower].append(defect)
    return [Stop(number, *each) for number, each in enumerate(towers.items(), 1)]


def entries_of(stops: Sequence[Stop]) -> list[tuple[Stop, Defect]]:
    entries = [(stop, defect) for stop in stops for defect in stop.defects]
    return sorted(entries, key=lambda entry: entry[1].state != "confirmed")


def to_fly_again(flight: Flight) -> list[TowerResult]:
    """A tower list may hold a whole grid, so a tower with no file at all counts only if it was defective before."""
    return [
        each
        for each in flight.towers
        if each.evidence != "no findings"
        and (each.photos or each.skipped or (each.change == "not rechecked" and not each.defects))
    ]


def status(defect: Defect) -> str:
    people = ", ".join(defect.by)
    if defect.state == "confirmed":
        drawn = all(each.box.origin.score is None for each in defect.sightings[: defect.views])
        return f"{'Added' if drawn else 'Confirmed'} by {people}"
    return f"Disputed between {people}" if defect.state == "disputed" else f"Not reviewed (score {defect.score:.2f})"


def damage(defect: Defect) -> str:
    if not defect.lost:
        return "chipped, with no disc missing" if defect.kind else ""
    own = f"{count(defect.lost, 'disc')} missing" if defect.kind else "chipped or missing, and counted as lost"
    return own + (f", {defect.lost_in_string} lost in this string" if defect.lost_in_string > defect.lost else "")


def tower_end(defect: Defect, shown: Finding) -> str:
    """Which end of the level picture the discs are counted from, where its own count tells."""
    if not ((place := shown.box.place) and place.disc and defect.disc and place.discs and place.discs == defect.discs):
        return ""
    from_first, from_last = place.disc, place.discs + 2 - place.disc - (place.missing or 1)
    if from_first == from_last or defect.disc not in (from_first, from_last):
        return ""
    is_left = (defect.disc == from_first) == (place.ends[2] >= place.ends[0])
    return f"In the picture of the string, the tower's end is on the {'left' if is_left else 'right'}."


def history(defect: Defect) -> str:
    parts = (
        f"Seen in {count(defect.views, 'photo')}",
        {
            "new": "New since the last flight",
            "seen again": "Seen again",
            "not seen again": "Not seen again by this flight",
        }.get(defect.change or ""),
        not (defect.change or defect.is_current) and "Found by an earlier run, and not by the last",
        defect.after and f"At the place of {defect.after}, which was marked as repaired",
    )
    return ". ".join(part for part in parts if isinstance(part, str))


def photo(finding: Finding) -> str:
    shot = finding.shot
    name = shot.file if shot.seconds is None else f"{shot.file} at {shot.seconds // 60:.0f}:{shot.seconds % 60:04.1f}"
    return f"{name} of {shot.flight}" if shot.flight else name


def taken(finding: Finding) -> str:
    return (finding.shot.capture.time or "")[:19].replace("T", " ")


def position(defect: Defect) -> Position | None:
    return defect.tower.position if defect.tower else defect.sightings[0].shot.capture.position


def shown_finding(flight: Flight, defect: Defect) -> Finding:
    """Its first sighting of which the report has a picture."""
    counted = defect.sightings[: defect.views]
    return next((each for each in counted if (flight.folder / preview_name(each.shot)).is_file()), counted[0])


def pictures_of(flight: Flight, finding: Finding) -> Pictures:
    shot, box = finding.shot, finding.box.corners
    whole, region = (0, 0, shot.width, shot.height), crop_region(shot, box)
    preview, crop = flight.folder / preview_name(shot), flight.folder / crop_name(shot, region)
    if not preview.is_file():
        return Pictures()
    close, level = (crop, region) if crop.is_file() else (preview, whole), flight.folder / level_name(shot, finding.box)
    return Pictures(
        level.read_bytes() if level.is_file() else None,
        _marked(preview, whole, whole, box, _WHOLE),
        _marked(*close, region, box, _CLOSE),
    )


@lru_cache(2 * MOST_PICTURED)  # both formats show the same
def _marked(path: Path, covers: Region, view: Region, box: Corners, most: tuple[int, int]) -> bytes:
    """The part `view` of a picture that `covers` part of a photo, with `box` drawn just outside its edge."""
    scale = min(most[0] / (view[2] - view[0]), most[1] / (view[3] - view[1]))
    with Image.open(path) as stored:
        gains = stored.width / (covers[2] - covers[0]), stored.height / (covers[3] - covers[1])
        part: Any = [min((at - covers[i % 2]) * gains[i % 2], stored.size[i % 2]) for i, at in enumerate(view)]
        size = max(1, round((view[2] - view[0]) * scale)), max(1, round((view[3] - view[1]) * scale))
        picture = stored.resize(size, Image.Resampling.BILINEAR, part)
    for colour, gap, width in (("black", 10, 7), ("#ffd21f", 9, 5)):
        outline = [(at - view[i % 2]) * scale + (gap if i > 1 else -gap) for i, at in enumerate(box)]
        ImageDraw.Draw(picture).rectangle(outline, outline=colour, width=width)
    picture.save(stream := io.BytesIO(), "JPEG", quality=75)
    return stream.getvalue()


def heading_of(flight: Flight, stops: Sequence[Stop]) -> Iterator[str]:
    days = sorted({shot.capture.time[:10] for shot in flight.shots if shot.capture.time})
    flown = f", flown {' to '.join(dict.fromkeys([days[0], days[-1]]))}" if days else ""
    yield f"{flight.name}{flown}. Written {datetime.now():%Y-%m-%d %H:%M}."
    places = count(sum(stop.tower is not None for stop in stops), "tower" if flight.record.listed else "site")
    confirmed, total = sum(stop.confirmed for stop in stops), len(flight.open_defects)
    yield f"{places} to visit. Open defects: {confirmed:,} confirmed, {total - confirmed:,} not confirmed."
    whose = (
        "Insulator's own table, which is no standard's"
        if flight.settings.urgency == URGENCY
        else "the inspector's table"
    )
    yield f"Unless a reviewer has set it, urgency follows from the discs lost in a string, by {whose}."


def defects_at(stop: Stop) -> str:
    def kinds(confirmed: bool) -> str:
        labels = Counter(each.label for each in stop.defects if (each.state == "confirmed") == confirmed)
        return ", ".join(f"{n} {label}" for label, n in labels.items())

    return "; ".join(filter(None, [kinds(True), kinds(False) and f"not confirmed: {kinds(False)}"]))
