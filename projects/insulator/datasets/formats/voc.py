"""Pascal VOC: one or more XML files for each photo. They go by their own name, as `<filename>` is often stale."""

from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from insulator.datasets.formats.entry import Box, Entry, Labels, class_name, frame_of, numbers
from insulator.datasets.formats.folder import Folder, read_bytes
from insulator.datasets.formats.layout import pair
from insulator.datasets.formats.lists import assign_splits, class_lists


def looks_like_voc(file: Path) -> bool:
    with file.open("rb") as stream:
        return b"<bndbox" in stream.read(65536)


def read_voc(folder: Folder) -> Labels | None:
    paired = pair(folder, folder.files(".xml"), looks_like_voc)
    if not paired:
        return None
    listed = list(dict.fromkeys(name for names in class_lists(folder).values() for name in names))
    boxes = {photo: _read_files(folder, files) for photo, files in paired.items()}
    every_box = [box for of_photo in boxes.values() for box in of_photo]
    for box in every_box:
        if listed and box.name not in listed:
            folder.findings.problem(box.file, f"unknown class {box.name!r}: the class list lacks it", box.line)
    entries = [Entry(photo, split, boxes.get(photo)) for photo, split in assign_splits(folder)]
    return Labels(listed or sorted({box.name for box in every_box}), entries)


def _read_files(folder: Folder, files: list[Path]) -> list[Box]:
    """CPLID has `labels/insulator` and `labels/defect`. Elsewhere, two files with one class are rival versions."""
    boxes = [box for file in files for box in _read_file(folder, file)]
    first_with: dict[str, Path] = {}
    for box in boxes:
        if box.file.parent.name != box.name and first_with.setdefault(box.name, box.file) != box.file:
            folder.findings.problem(box.file, f"a second label file for its photo, after {first_with[box.name]}")
    return boxes


def _read_file(folder: Folder, file: Path) -> list[Box]:
    boxes = []
    with folder.reading(file):
        try:
            root = _parse(read_bytes(file))
        except (expat.ExpatError, LookupError) as error:
            folder.findings.problem(file, f"not valid XML: {error}", getattr(error, "lineno", None))
            return []
        if root.tag != "annotation":
            raise ValueError(f"not VOC: it starts with <{root.tag}> instead of <annotation>")
        frame = frame_of(*(root.findtext(f"size/{side}", "").strip() for side in ("width", "height")))
        for element in root.iterfind("object"):
            line = int(element.attrib["line"])
            with folder.reading(file, line):
                x1, y1, x2, y2 = numbers(_text(element, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax"))
                boxes.append(Box(class_name(_text(element, "name")), (x1, y1, x2, y2), file, line, frame=frame))
    return boxes


def _parse(content: bytes) -> Element:
    """As ElementTree would, but each element's `line` attribute says where it starts."""
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler = lambda tag, _: builder.start(tag, {"line": str(parser.CurrentLineNumber)})
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(content, True)
    return builder.close()


def _text(element: Element, path: str) -> str:
    text = element.findtext(path)
    if text is None:
        raise KeyError(path)
    return text
