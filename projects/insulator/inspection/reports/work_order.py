"""The work order for a crew, as PDF and XLSX: the towers to visit, the worst first, with each defect's pictures."""

import io
import re
import string
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw

from insulator.core.fonts import fonts_for
from insulator.core.wording import count
from insulator.inference.boxes import Corners
from insulator.inspection.flight import Flight
from insulator.inspection.media import Position
from insulator.inspection.records import Finding, TowerResult
from insulator.inspection.store import Region, crop_name, crop_region, preview_name

MOST_PICTURED = 300  # defects; more would make a file too large to send

_WHOLE, _CLOSE = (660, 440), (400, 300)  # the most pixels
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_HEADINGS = {
    **{"Rank": 6, "Tower": 20, "Latitude": 12, "Longitude": 12, "Since the last flight": 14, "Defect": 12},
    **{"Priority": 9, "Status": 26, "Note": 36, "Photo": 32, "Taken": 19, "Whole photo": 40, "Close up": 35},
}  # with their widths in characters


class _Stop(NamedTuple):
    rank: int | None
    name: str
    position: Position | None
    change: str | None
    findings: list[Finding]


def _stops(flight: Flight) -> list[_Stop]:
    stops = [
        _Stop(rank, result.tower.id, result.tower.position, result.change, result.findings)
        for rank, result in enumerate(flight.towers, 1)
        if result.findings
    ]
    homeless = [finding for finding in flight.standing if finding.tower is None]
    return stops + [_Stop(None, "No tower", None, None, homeless)] * bool(homeless)


def _unflown(flight: Flight) -> list[TowerResult]:
    """A tower list may hold a whole grid, so a tower with no file at all counts only if it was defective before."""
    return [
        each
        for each in flight.towers
        if each.status == "not inspected" and (each.photos or each.skipped or each.change)
    ]


def _status(finding: Finding) -> str:
    people = ", ".join(finding.reviewed_by)
    if finding.verdict == "confirmed":
        return f"{'Added' if finding.box.origin.score is None else 'Confirmed'} by {people}"
    return f"Disputed between {people}" if finding.verdict else f"Not reviewed (score {finding.box.score:.2f})"


def _photo(finding: Finding) -> str:
    shot = finding.shot
    return shot.file if shot.seconds is None else f"{shot.file} at {shot.seconds // 60:.0f}:{shot.seconds % 60:04.1f}"


def _taken(finding: Finding) -> str:
    return (finding.shot.capture.time or "")[:19].replace("T", " ")


def _pictures(flight: Flight, finding: Finding) -> list[bytes]:
    """The whole photo and the close-up, or nothing if the report has no picture of it."""
    shot, box = finding.shot, finding.box.corners
    whole, region = (0, 0, shot.width, shot.height), crop_region(shot, box)
    preview, crop = flight.folder / preview_name(shot), flight.folder / crop_name(shot, region)
    if not preview.is_file():
        return []
    close = (crop, region) if crop.is_file() else (preview, whole)
    return [_marked(preview, whole, whole, box, _WHOLE), _marked(*close, region, box, _CLOSE)]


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


def _heading(flight: Flight, stops: list[_Stop]) -> Iterator[str]:
    days = sorted({shot.capture.time[:10] for shot in flight.shots if shot.capture.time})
    flown = f", flown {' to '.join(dict.fromkeys([days[0], days[-1]]))}" if days else ""
    places = count(sum(stop.rank is not None for stop in stops), "tower" if flight.settings.towers else "site")
    yield f"{flight.folder.resolve().name}{flown}: {count(len(flight.standing), 'defect')}, {places} to visit."
    if unsettled := sum(finding.verdict != "confirmed" for finding in flight.standing):
        yield f"Not confirmed by a person: {count(unsettled, 'defect')}."
    if len(flight.standing) > MOST_PICTURED:
        yield f"The first {MOST_PICTURED} defects are here. work_order.xlsx lists them all."


def write_pdf(flight: Flight, path: Path) -> None:
    from fpdf import FPDF  # slow to import

    stops, unflown = _stops(flight), _unflown(flight)
    texts = [*_heading(flight, stops), *(each.tower.id + (each.reason or "") for each in unflown)]
    texts += [stop.name + f.box.label + f.note + _status(f) + _photo(f) for stop in stops for f in stop.findings]
    pdf = FPDF()
    unknown = _choose_font(pdf, "".join(texts))
    pdf.set_title("Work order")
    pdf.set_margins(15, 15)
    pdf.footer = lambda: pdf.text(15, 289, f"Work order, page {pdf.page_no()}")  # type: ignore[method-assign]
    pdf.add_page()

    def write(text: str, size: float = 9.5, *, grey: bool = False, before: float = 0) -> None:
        pdf.ln(before)
        pdf.set_font_size(size)
        pdf.set_text_color(90 if grey else 0)
        text = _CONTROLS.sub(" ", text).translate(unknown)
        fits = "\n" not in text and pdf.get_string_width(text) < pdf.epw - 3  # wrapping is slow
        (pdf.cell if fits else pdf.multi_cell)(0, size * 0.48, text, align="L", new_x="LMARGIN", new_y="NEXT")
        pdf.set_font_size(8)

    def make_room(millimetres: float) -> None:
        if pdf.will_page_break(millimetres):
            pdf.add_page()

    write("Work order", 20)
    for line in _heading(flight, stops):
        write(line, grey=True)
    room = MOST_PICTURED
    for stop in stops:
        for number, finding in enumerate(stop.findings[:room]):
            pictures, room = _pictures(flight, finding), room - 1
            make_room(20 * (number == 0) + 18 + 55 * bool(pictures))
            if number == 0:
                pdf.line(15, pdf.get_y() + 4, 195, pdf.get_y() + 4)
                write(f"{stop.rank}. {stop.name}" if stop.rank else stop.name, 14, before=6)
                facts = _degrees(stop.position), count(len(stop.findings), "defect"), stop.change
                write(", ".join(filter(None, facts)), grey=True)
            urgency = f", {finding.priority} priority" if finding.priority else ""
            write(f"{stop.name}: {finding.box.label}{urgency}. {_status(finding)}.", 11, before=3)
            where = None if stop.position else _degrees(finding.shot.capture.position)
            write(", ".join(filter(None, (_photo(finding), _taken(finding), where))), 8.5, grey=True)
            if finding.note:
                write(f"Note: {finding.note}")
            make_room(55 * bool(pictures))
            for picture, left, width in zip(pictures, (15, 115), (97, 80), strict=False):
                pdf.image(picture, left, pdf.get_y() + 1, width, 54, keep_aspect_ratio=True)
            pdf.ln(55 * bool(pictures))
    if unflown:
        make_room(25)
        write("To fly again", 14, before=6)
        for each in unflown:
            write(f"{each.tower.id} at {_degrees(each.tower.position)}: {each.reason}")
    pdf.output(path)


def _degrees(position: Position | None) -> str | None:
    return position and f"{position.latitude:.6f}, {position.longitude:.6f}"


def _choose_font(pdf: Any, text: str) -> dict[int, str]:
    """Return what to write in place of each character that no installed font has."""
    beyond = {character for character in text if ord(character) > 255}
    fonts, missing = fonts_for(text + string.printable) if beyond else ([], beyond)
    for number, font in enumerate(fonts):
        pdf.add_font(f"font{number}", fname=font)
    pdf.set_font("font0" if fonts else "helvetica")
    pdf.set_fallback_fonts([f"font{number}" for number in range(1, len(fonts))])
    unprintable = {character for character in beyond if not character.isprintable()}
    return {ord(character): f"[U+{ord(character):04X}]" for character in missing | unprintable}


def write_xlsx(flight: Flight, path: Path) -> None:
    from openpyxl import Workbook  # slow to import
    from openpyxl.drawing.image import Image as Picture
    from openpyxl.styles import Alignment, Font

    book, wrapped = Workbook(), Alignment(vertical="top", wrap_text=True)

    def new_sheet(title: str, headings: dict[str, int], rows: list[tuple[Any, ...]]) -> Any:
        sheet = book.create_sheet(title)
        for number, row in enumerate([tuple(headings), *rows], 1):
            for column, value in enumerate(row, 1):
                if value is None or value == "":
                    continue
                cell = sheet.cell(number, column, _CONTROLS.sub(" ", value) if isinstance(value, str) else value)
                cell.data_type = "s" if isinstance(value, str) else "n"  # never a formula
                if number <= MOST_PICTURED + 1:  # the tall rows
                    cell.alignment = wrapped
        for cell, width in zip(sheet[1], headings.values(), strict=True):
            cell.font, sheet.column_dimensions[cell.column_letter].width = Font(bold=True), width
        sheet.freeze_panes, sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "C2", "landscape", 0
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        return sheet

    listed = [(stop, finding) for stop in _stops(flight) for finding in stop.findings]
    rows = [
        (
            *(stop.rank, stop.name, *(stop.position or each.shot.capture.position or (None, None)), stop.change),
            *(each.box.label, each.priority, _status(each), each.note, _photo(each), _taken(each)),
        )
        for stop, each in listed
    ]
    del book["Sheet"]
    sheet = new_sheet("Work order", _HEADINGS, rows)
    for row, (_, finding) in enumerate(islice(listed, MOST_PICTURED), 2):
        for column, content in zip("LM", _pictures(flight, finding), strict=False):
            picture = Picture(io.BytesIO(content))
            scale = min(275 / picture.width, 180 / picture.height)
            picture.width, picture.height = picture.width * scale, picture.height * scale
            sheet.add_image(picture, f"{column}{row}")
            sheet.row_dimensions[row].height = 140  # points
    if unflown := _unflown(flight):
        headings = {"Tower": 20, "Latitude": 12, "Longitude": 12, "Why": 70}
        new_sheet("To fly again", headings, [(each.tower.id, *each.tower.position, each.reason) for each in unflown])
    with path.open("wb") as stream:
        book.save(stream)
