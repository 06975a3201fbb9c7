"""The work order as a workbook."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from insulator.inspection.flight import Flight
from insulator.inspection.reports.rows import detail_headings, order_number
from insulator.inspection.reports.work_order import content
from insulator.inspection.reports.work_order.content import CONTROLS, MOST_PICTURED, SIGNATURES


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
                cell = sheet.cell(number, column, CONTROLS.sub(" ", value) if isinstance(value, str) else value)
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

    stops, changes = content.stops_of(flight), {each.tower.id: each.change for each in flight.towers}
    listed, entries = detail_headings(stop.tower for stop in stops), content.entries_of(stops)
    shown = [content.shown_finding(flight, defect) for _, defect in entries]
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
            stop.number,
            stop.name,
            each.id,
            each.label,
            each.urgency,
            content.status(each),
            each.where,
            content.damage(each),
            each.note,
            *[None] * 5,
            *(content.position(each) or (None, None)),
            *map(stop.details.get, listed),
            each.change,
            f"{content.history(each)}. {content.tower_end(each, finding)}".rstrip(". "),
            content.photo(finding),
            content.taken(finding),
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
        for letter, jpeg, width in zip("JMN", content.pictures_of(flight, finding), (385, 275, 245), strict=True):
            if jpeg:
                picture = Picture(io.BytesIO(jpeg))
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
                content.defects_at(stop),
                changes.get(stop.name),
                *map(stop.details.get, listed),
            )
            for stop in stops
        ),
    )
    signing = (
        f"{role}: ______________________    Signature: ______________________    Date: __________"
        for role in SIGNATURES
    )
    for row, line in enumerate(
        [f"Work order {order_number(flight)}", *content.heading_of(flight, stops), "", *signing], len(stops) + 3
    ):
        summary.cell(row, 1, CONTROLS.sub(" ", line)).data_type = "s"
    if unflown := content.to_fly_again(flight):
        new_sheet(
            "To fly again",
            [*where, ("Why", 70)],
            [(each.tower.id, *each.tower.position, each.reason) for each in unflown],
        )
    with path.open("wb") as stream:
        book.save(stream)
