"""Holding a box against its photo: scaling it, turning it upright and clipping it."""

from collections.abc import Sequence

from PIL import ExifTags

from insulator.core.photo import opened
from insulator.datasets.formats.entry import Box, Entry
from insulator.datasets.remarks import Remarks
from insulator.inference.boxes import Corners

MAX_OVERHANG = 0.15  # of the photo's side
_ROUNDING = 0.05  # pixels


def fit_boxes(
    entry: Entry, size: tuple[int, int], remarks: Remarks, *, in_fractions: bool
) -> list[tuple[str, Corners]]:
    """The class and corners of each sound box, in pixels of the upright photo of `size` (width, height)."""
    boxes = entry.boxes or []
    if in_fractions:
        boxes = [box._replace(corners=_scaled(box.corners, *size)) for box in boxes]
    elif any(box.frame not in (None, size) for box in boxes):
        boxes = _reframed(entry, boxes, size, remarks)
    fitted: list[tuple[str, Corners]] = []
    seen = set()
    for box in boxes:
        if fault := box.fault or _fault(box.corners, size, in_fractions):
            remarks.problem(box.file, f"{box.item}: {fault}" if box.item else fault, box.line)
            continue
        x1, y1, x2, y2 = box.corners
        clipped = max(x1, 0), max(y1, 0), min(x2, size[0]), min(y2, size[1])
        if x1 == x2 or y1 == y2:
            remarks.note(box.file, "a box with no area was dropped", box.line)
            continue
        if _overhang(box.corners, size) * max(size) > _ROUNDING:
            remarks.note(box.file, "a box past the photo's edge was clipped", box.line)
        if (box.name, clipped) in seen:
            remarks.note(box.file, "a box is given twice, and both were kept", box.line)
        seen.add((box.name, clipped))
        fitted.append((box.name, clipped))
    return fitted


def _scaled(corners: Corners, width: int, height: int) -> Corners:
    x1, y1, x2, y2 = corners
    return x1 * width, y1 * height, x2 * width, y2 * height


def _overhang(corners: Corners, size: Sequence[float]) -> float:
    x1, y1, x2, y2 = corners
    return max(-x1 / size[0], -y1 / size[1], x2 / size[0] - 1, y2 / size[1] - 1, 0)


def _fault(corners: Corners, size: tuple[int, int], in_fractions: bool) -> str | None:
    x1, y1, x2, y2 = corners
    if x2 < x1 or y2 < y1:
        return "the box has a negative width or height"
    if x1 == x2 or y1 == y2:
        return None
    if _overhang(corners, size) > MAX_OVERHANG or x1 >= size[0] or y1 >= size[1] or x2 <= 0 or y2 <= 0:
        return f"the box ({x1:.0f}, {y1:.0f}, {x2:.0f}, {y2:.0f}) is far outside the {size[0]}×{size[1]} photo"
    if not in_fractions and x2 <= 1 and y2 <= 1:
        return "the box is in fractions of the photo, where this format needs pixels"
    return None


def _reframed(entry: Entry, boxes: list[Box], size: tuple[int, int], remarks: Remarks) -> list[Box]:
    """Boxes whose file states another size than the photo's are sound only if the photo is stored on its side."""
    with opened(entry.photo) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    stored = size[::-1] if orientation in (5, 6, 7, 8) else size
    for box in boxes:
        if box.frame is not None and box.frame not in (size, stored):
            stated = f"{box.frame[0]:g}×{box.frame[1]:g}"
            remarks.problem(box.file, f"labelled at {stated}, but {entry.photo.name} is {size[0]}×{size[1]}")
            return []

    def worst(frame: Sequence[float]) -> float:
        return max(_overhang(box.corners, frame) for box in boxes)

    if worst(size) < worst(stored):  # some tools show the photo upright, yet write its stored size
        return boxes
    remarks.note(entry.photo, "labelled as stored, on its side, so its boxes were turned upright with it")
    return [
        box._replace(corners=_upright(box.corners, size, orientation)) if box.frame == stored else box for box in boxes
    ]


def _upright(corners: Corners, size: tuple[int, int], orientation: int | None) -> Corners:
    """EXIF's orientations 5 to 8 are a transposition, followed by flips."""
    y1, x1, y2, x2 = corners
    if orientation in (6, 7):
        x1, x2 = size[0] - x2, size[0] - x1
    if orientation in (7, 8):
        y1, y2 = size[1] - y2, size[1] - y1
    return x1, y1, x2, y2
