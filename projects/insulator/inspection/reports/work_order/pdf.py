"""The work order on paper."""

import re
import string
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from insulator.core.fonts import fonts_for
from insulator.inspection.flight import Flight
from insulator.inspection.media import Position
from insulator.inspection.records import Defect, Finding
from insulator.inspection.reports.rows import order_number
from insulator.inspection.reports.work_order import content
from insulator.inspection.reports.work_order.content import CONTROLS, MOST_PICTURED, SIGNATURES, Stop

_SPACES = re.compile(r"[^\S\n]")
_PARTS = {True: "Confirmed defects", False: "Not confirmed: check these before any work"}


def _details(stop: Stop) -> str:
    return ", ".join(f"{heading}: {text}" for heading, text in stop.details.items() if text)


def _lines(stop: Stop, defect: Defect, shown: Finding) -> tuple[str, str, str, str]:
    """An entry's title, place, evidence and note."""
    place = content.damage(defect), defect.where, not stop.tower and _degrees(content.position(defect))
    said = "; ".join(part for part in place if isinstance(part, str) and part)
    return (
        f"{defect.id}   {stop.name}: {defect.label}, {defect.how_urgent}. {content.status(defect)}.",
        said and f"{said[0].upper()}{said[1:]}. {content.tower_end(defect, shown)}".strip(),
        f"{content.history(defect)}. Shown: {', '.join(filter(None, (content.photo(shown), content.taken(shown))))}",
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
        return CONTROLS.sub(" ", _SPACES.sub(" ", text)).translate(self._unknown)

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
    stops, unflown, title = content.stops_of(flight), content.to_fly_again(flight), f"Work order {order_number(flight)}"
    entries = [
        (stop, defect, content.shown_finding(flight, defect))
        for stop, defect in content.entries_of(stops)[:MOST_PICTURED]
    ]
    heading = list(content.heading_of(flight, stops))
    if len(flight.open_defects) > MOST_PICTURED:
        heading.append(f"The first {MOST_PICTURED} defects are here. work_order.xlsx lists them all.")
    summary = [
        (
            str(stop.number),
            stop.name,
            _degrees(stop.tower and stop.tower.position) or "",
            stop.urgency,
            content.defects_at(stop),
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
    paper.table((30, 55, 60, 35), [("", "Name", "Signature", "Date"), *((role, "", "", "") for role in SIGNATURES)], 6)
    if summary:
        columns = 6 if any(row[-1] for row in summary) else 5
        headings = "Stop", "Tower", "Position", "Urgency", "Defects", "From the tower list"
        paper.table((10, 28, 38, 16, 40, 48)[:columns], (row[:columns] for row in (headings, *summary)))
    for confirmed, part in groupby(entries, key=lambda entry: entry[1].state == "confirmed"):
        paper.pdf.add_page()
        paper.write(_PARTS[confirmed], 16)
        last = None
        for stop, defect, shown in part:
            pictures = content.pictures_of(flight, shown)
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
