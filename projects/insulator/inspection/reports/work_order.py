"""The work order for a crew, as PDF and XLSX: the stops, and one entry for each open defect, the confirmed first."""

import io
import re
import string
import textwrap
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw

from insulator.core.fonts import fonts_for
from insulator.core.wording import count
from insulator.inference.boxes import Corners
from insulator.inspection.flight import Flight
from insulator.inspection.media import Position
from insulator.inspection.records import URGENCY, Defect, Finding, TowerResult
from insulator.inspection.reports.rows import detail_headings, order_number
from insulator.inspection.store import Region, crop_name, crop_region, level_name, preview_name
from insulator.inspection.towers import Tower
from insulator.review import PRIORITIES

MOST_PICTURED = 300  # defects; more would make a file too large to send

_WHOLE, _CLOSE = (660, 440), (400, 300)  # the most pixels
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_SPACES = re.compile(r"[^\S\n]")
_NO_TOWER = "No tower"
_PARTS = {True: "Confirmed defects", False: "Not confirmed: check these before any work"}
_SIGNATURES = ("Issued by", "Work done by", "Accepted by")


class _Stop(NamedTuple):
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


class _Pictures(NamedTuple):
    string: bytes | None = None
    whole: bytes | None = None
    close: bytes | None = None


def _stops(flight: Flight) -> list[_Stop]:
    """Those with a confirmed defect come first, in the order of their worst."""
    towers = defaultdict(list)
    for defect in sorted(flight.open_defects, key=lambda defect: defect.state != "confirmed"):
        towers[defect.tower].append(defect)
    return [_Stop(number, *each) for number, each in enumerate(towers.items(), 1)]


def _entries(stops: Sequence[_Stop]) -> list[tuple[_Stop, Defect]]:
    entries = [(stop, defect) for stop in stops for defect in stop.defects]
    return sorted(entries, key=lambda entry: entry[1].state != "confirmed")


def _unflown(flight: Flight) -> list[TowerResult]:
    """A tower list may hold a whole grid, so a tower with no file at all counts only if it was defective before."""
    return [
        each
        for each in flight.towers
        if each.evidence != "no findings"
        and (each.photos or each.skipped or (each.change == "not rechecked" and not each.defects))
    ]


def _status(defect: Defect) -> str:
    people = ", ".join(defect.by)
    if defect.state == "confirmed":
        drawn = all(each.box.origin.score is None for each in defect.sightings[: defect.views])
        return f"{'Added' if drawn else 'Confirmed'} by {people}"
    return f"Disputed between {people}" if defect.state == "disputed" else f"Not reviewed (score {defect.score:.2f})"


def _damage(defect: Defect) -> str:
    if not defect.lost:
        return "chipped, with no disc missing" if defect.kind else ""
    own = f"{count(defect.lost, 'disc')} missing" if defect.kind else "chipped or missing, and counted as lost"
    return own + (f", {defect.lost_in_string} lost in this string" if defect.lost_in_string > defect.lost else "")


def _tower_end(defect: Defect, shown: Finding) -> str:
    """Which end of the level picture the discs are counted from, where its own count tells."""
    if not ((place := shown.box.place) and place.disc and defect.disc and place.discs and place.discs == defect.discs):
        return ""
    from_first, from_last = place.disc, place.discs + 2 - place.disc - (place.missing or 1)
    if from_first == from_last or defect.disc not in (from_first, from_last):
        return ""
    is_left = (defect.disc == from_first) == (place.ends[2] >= place.ends[0])
    return f"In the picture of the string, the tower's end is on the {'left' if is_left else 'right'}."


def _history(defect: Defect) -> str:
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


def _photo(finding: Finding) -> str:
    shot = finding.shot
    name = shot.file if shot.seconds is None else f"{shot.file} at {shot.seconds // 60:.0f}:{shot.seconds % 60:04.1f}"
    return f"{name} of {shot.flight}" if shot.flight else name


def _taken(finding: Finding) -> str:
    return (finding.shot.capture.time or "")[:19].replace("T", " ")


def _position(defect: Defect) -> Position | None:
    return defect.tower.position if defect.tower else defect.sightings[0].shot.capture.position


def _shown(flight: Flight, defect: Defect) -> Finding:
    """Its first sighting of which the report has a picture."""
    counted = defect.sightings[: defect.views]
    return next((each for each in counted if (flight.folder / preview_name(each.shot)).is_file()), counted[0])


def _pictures(flight: Flight, finding: Finding) -> _Pictures:
    shot, box = finding.shot, finding.box.corners
    whole, region = (0, 0, shot.width, shot.height), crop_region(shot, box)
    preview, crop = flight.folder / preview_name(shot), flight.folder / crop_name(shot, region)
    if not preview.is_file():
        return _Pictures()
    close, level = (crop, region) if crop.is_file() else (preview, whole), flight.folder / level_name(shot, finding.box)
    return _Pictures(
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


def _heading(flight: Flight, stops: Sequence[_Stop]) -> Iterator[str]:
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


def _what(stop: _Stop) -> str:
    def kinds(confirmed: bool) -> str:
        labels = Counter(each.label for each in stop.defects if (each.state == "confirmed") == confirmed)
        return ", ".join(f"{n} {label}" for label, n in labels.items())

    return "; ".join(filter(None, [kinds(True), kinds(False) and f"not confirmed: {kinds(False)}"]))


def _details(stop: _Stop) -> str:
    return ", ".join(f"{heading}: {text}" for heading, text in stop.details.items() if text)


def _lines(stop: _Stop, defect: Defect, shown: Finding) -> tuple[str, str, str, str]:
    """An entry's title, place, evidence and note."""
    place = _damage(defect), defect.where, not stop.tower and _degrees(_position(defect))
    said = "; ".join(part for part in place if isinstance(part, str) and part)
    return (
        f"{defect.id}   {stop.name}: {defect.label}, {defect.urgency} urgency. {_status(defect)}.",
        said and f"{said[0].upper()}{said[1:]}. {_tower_end(defect, shown)}".strip(),
        f"{_history(defect)}. Shown: {', '.join(filter(None, (_photo(shown), _taken(shown))))}",
        defect.note,
    )


class _Paper:
    """An A4 document whose text may be anything that people have typed."""

    def __init__(self, title: str, texts: Iterable[str]) -> None:
        from fpdf import FPDF  # slow to import

        self.pdf = pdf = FPDF()
        self._unknown = _choose_font(pdf, "".join(texts))
        pdf.alias_nb_pages("")  # or "{nb}" in a note would print as the number of pages
        pdf.set_title(title)
        pdf.set_margins(15, 15)
        pdf.footer = lambda: self._footer(title)  # type: ignore[method-assign]
        pdf.add_page()

    def _footer(self, title: str) -> None:
        self.pdf.set_font_size(8)
        self.pdf.set_text_color(90)
        self.pdf.text(15, 289, f"{title}, page {self.pdf.page_no()}")

    def _printable(self, text: str) -> str:
        return _CONTROLS.sub(" ", _SPACES.sub(" ", text)).translate(self._unknown)

    def write(self, text: str, size: float = 9.5, *, grey: bool = False, before: float = 0) -> None:
        if not (text := self._printable(text)):
            return
        pdf = self.pdf
        pdf.ln(before)
        pdf.set_font_size(size)
        pdf.set_text_color(90 if grey else 0)
        fits = "\n" not in text and pdf.get_string_width(text) < pdf.epw - 3  # wrapping is slow
        (pdf.cell if fits else pdf.multi_cell)(0, size * 0.48, text, align="L", new_x="LMARGIN", new_y="NEXT")

    def table(self, widths: Sequence[int], rows: Iterable[Sequence[str]], line: float = 4.5) -> None:
        """The first row holds the headings."""
        from fpdf import FontFace

        self.pdf.ln(4)
        self.pdf.set_font_size(8.5)
        self.pdf.set_text_color(0)
        self.pdf.set_draw_color(170)
        style = {"headings_style": FontFace(fill_color=232), "text_align": "LEFT", "v_align": "TOP", "padding": 1}
        with self.pdf.table(col_widths=widths, line_height=line, **style) as table:
            for row in rows:
                table.row([self._printable(textwrap.shorten(cell, 400, placeholder="...")) for cell in row])

    def pictures(self, height: float, *placed: tuple[bytes | None, float, float]) -> None:
        """Each with its left edge and its width, in millimetres."""
        if any(picture for picture, *_ in placed):
            self.make_room(height + 1)
            for picture, left, width in placed:
                if picture:
                    self.pdf.image(picture, left, self.pdf.get_y() + 1, width, height, keep_aspect_ratio=True)
            self.pdf.ln(height + 1)

    def make_room(self, millimetres: float) -> None:
        if self.pdf.will_page_break(millimetres):
            self.pdf.add_page()


def write_pdf(flight: Flight, path: Path) -> None:
    stops, unflown, title = _stops(flight), _unflown(flight), f"Work order {order_number(flight)}"
    entries = [(stop, defect, _shown(flight, defect)) for stop, defect in _entries(stops)[:MOST_PICTURED]]
    heading = list(_heading(flight, stops))
    if len(flight.open_defects) > MOST_PICTURED:
        heading.append(f"The first {MOST_PICTURED} defects are here. work_order.xlsx lists them all.")
    summary = [
        (
            str(stop.number),
            stop.name,
            _degrees(stop.tower and stop.tower.position) or "",
            stop.urgency,
            _what(stop),
            _details(stop),
        )
        for stop in stops[:MOST_PICTURED]
    ]
    again = [f"{each.tower.id} at {_degrees(each.tower.position)}: {each.reason}" for each in unflown]
    texts = [
        *heading,
        *again,
        *(cell for row in summary for cell in row),
        *(line for each in entries for line in _lines(*each)),
    ]
    paper = _Paper(title, texts)
    paper.write(title, 20)
    for line in heading:
        paper.write(line, grey=True)
    paper.table((30, 55, 60, 35), [("", "Name", "Signature", "Date"), *((role, "", "", "") for role in _SIGNATURES)], 6)
    if summary:
        columns = 6 if any(row[-1] for row in summary) else 5
        headings = "Stop", "Tower", "Position", "Urgency", "Defects", "From the tower list"
        paper.table((10, 28, 38, 16, 40, 48)[:columns], (row[:columns] for row in (headings, *summary)))
    for confirmed, part in groupby(entries, key=lambda entry: entry[1].state == "confirmed"):
        paper.pdf.add_page()
        paper.write(_PARTS[confirmed], 16)
        last = None
        for stop, defect, shown in part:
            pictures = _pictures(flight, shown)
            paper.make_room(20 * (stop is not last) + 30 + 36 * bool(pictures.string) + 47 * bool(pictures.whole))
            if stop is not last:
                paper.write(f"{stop.number}. {stop.name}", 14, before=4)
                paper.write(
                    ", ".join(filter(None, (_degrees(stop.tower and stop.tower.position), _details(stop)))), grey=True
                )
            last = stop
            name, place, evidence, note = _lines(stop, defect, shown)
            paper.write(name, 11, before=3)
            paper.write(place, 11)
            paper.write(note and "Note:", grey=True)
            for line in note.splitlines():  # each may run either way
                paper.write(line)
            paper.write(evidence, 8.5, grey=True)
            paper.pictures(35, (pictures.string, 15, 180))
            paper.pictures(46, (pictures.whole, 15, 90), (pictures.close, 110, 85))
            paper.write(
                "[   ] Repaired    [   ] No defect found    By: ________________________    Date: ______________",
                9,
                before=3,
            )
    if again:
        paper.make_room(25)
        paper.write("To fly again", 14, before=6)
        for line in again:
            paper.write(line)
    paper.pdf.output(path)


def _degrees(position: Position | None) -> str | None:
    return position and f"{position.latitude:.6f}, {position.longitude:.6f}"


def _choose_font(pdf: Any, text: str) -> dict[int, str]:
    """Return what to write in place of each character that no installed font has."""
    beyond = {character for character in text if ord(character) > 255 and not character.isspace()}
    fonts, missing = fonts_for(text + string.printable) if beyond else ([], beyond)
    for number, font in enumerate(fonts):
        pdf.add_font(f"font{number}", fname=font)
    pdf.set_font("font0" if fonts else "helvetica")
    pdf.set_fallback_fonts([f"font{number}" for number in range(1, len(fonts))])
    pdf.set_text_shaping(bool(fonts))  # for scripts that run from right to left, or whose letters join
    unprintable = {
        each for each in beyond if not (each.isprintable() or (fonts and unicodedata.category(each) == "Cf"))
    }
    return {ord(character): f"[U+{ord(character):04X}]" for character in missing | unprintable}


def write_xlsx(flight: Flight, path: Path) -> None:
    from openpyxl import Workbook  # slow to import
    from openpyxl.drawing.image import Image as Picture
    from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

    book, wrapped = Workbook(), Alignment(horizontal="left", vertical="top", wrap_text=True)

    def new_sheet(title: str, headings: Sequence[tuple[str, int]], rows: Iterable[Sequence[Any]]) -> Any:
        """`headings` come with their widths in characters."""
        sheet = book.create_sheet(title)
        for number, row in enumerate([[name for name, _ in headings], *rows], 1):
            for column, value in enumerate(row, 1):
                if value is None or value == "":
                    continue
                cell = sheet.cell(number, column, _CONTROLS.sub(" ", value) if isinstance(value, str) else value)
                cell.data_type = "s" if isinstance(value, str) else "n"  # never a formula
                if number <= MOST_PICTURED + 1:  # the tall rows
                    cell.alignment = wrapped
        for cell, (_, width) in zip(sheet[1], headings, strict=False):
            cell.font, sheet.column_dimensions[cell.column_letter].width = Font("Calibri", 11, bold=True), width
        sheet.freeze_panes, sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "C2", "landscape", 0
        sheet.print_title_rows, sheet.page_setup.paperSize = "1:1", sheet.PAPERSIZE_A4
        sheet.page_margins.left = sheet.page_margins.right = 0.4  # inches
        sheet.oddHeader.left.text = f"Work order {order_number(flight)}"
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        return sheet

    stops, changes = _stops(flight), {each.tower.id: each.change for each in flight.towers}
    listed, entries = detail_headings(stop.tower for stop in stops), _entries(stops)
    shown = [_shown(flight, defect) for _, defect in entries]
    printed = [
        *(("Stop", 6), ("Tower", 14), ("Id", 14), ("Defect", 11), ("Urgency", 10), ("Status", 14), ("Where", 20)),
        *(("Damage", 18), ("Note", 26), ("Whole string", 56), ("Repaired by", 13), ("Date", 10)),
    ]
    headings = [
        *(*printed, ("Whole photo", 40), ("Close up", 35), ("Latitude", 12), ("Longitude", 12)),
        *((heading, 14) for heading in listed),
        *(("Since the last flight", 14), ("Evidence", 24), ("Photo", 26), ("Taken", 19)),
    ]
    rows = (
        (
            *(stop.number, stop.name, each.id, each.label, each.urgency, _status(each), each.where, _damage(each)),
            *(each.note, *[None] * 5, *(_position(each) or (None, None)), *map(stop.details.get, listed), each.change),
            *(f"{_history(each)}. {_tower_end(each, finding)}".rstrip(". "), _photo(finding), _taken(finding)),
        )
        for (stop, each), finding in zip(entries, shown, strict=True)
    )
    del book["Sheet"]
    sheet, shade = new_sheet("Work order", headings, rows), PatternFill("solid", fgColor="FFF2CC")
    sheet.print_area, rule = f"A1:L{len(entries) + 1}", Border(top=Side("thin", "999999"))
    for row, ((_, defect), finding) in enumerate(zip(entries[:MOST_PICTURED], shown, strict=False), 2):
        for column in range(1, len(printed) + 1):
            sheet.cell(row, column).border = rule
            if defect.state != "confirmed":
                sheet.cell(row, column).fill = shade
        for letter, content, width in zip("JMN", _pictures(flight, finding), (385, 275, 245), strict=True):
            if content:
                picture = Picture(io.BytesIO(content))
                scale = min(width / picture.width, 180 / picture.height)
                picture.width, picture.height = picture.width * scale, picture.height * scale
                sheet.add_image(picture, f"{letter}{row}")
                sheet.row_dimensions[row].height = 140  # points
    where = [("Tower", 20), ("Latitude", 12), ("Longitude", 12)]
    summary = new_sheet(
        "Stops",
        [
            ("Stop", 14),
            *where,
            ("Urgency", 10),
            ("Defects", 40),
            ("Since the last flight", 16),
            *((each, 14) for each in listed),
        ],
        (
            (
                stop.number,
                stop.name,
                *(stop.tower.position if stop.tower else (None, None)),
                stop.urgency,
                _what(stop),
                changes.get(stop.name),
                *map(stop.details.get, listed),
            )
            for stop in stops
        ),
    )
    signing = (
        f"{role}: ______________________    Signature: ______________________    Date: __________"
        for role in _SIGNATURES
    )
    for row, line in enumerate(
        [f"Work order {order_number(flight)}", *_heading(flight, stops), "", *signing], len(stops) + 3
    ):
        summary.cell(row, 1, _CONTROLS.sub(" ", line)).data_type = "s"
    if unflown := _unflown(flight):
        new_sheet(
            "To fly again",
            [*where, ("Why", 70)],
            [(each.tower.id, *each.tower.position, each.reason) for each in unflown],
        )
    with path.open("wb") as stream:
        book.save(stream)
