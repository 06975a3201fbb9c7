"""From a label file's bytes to its lines or its tree. `Folder.reading` turns what these raise into problems."""

import json
import re
from pathlib import Path
from stat import S_ISREG
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

MAX_LABEL_BYTES = 1 << 30
_DECLARATION = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")
_LINE = "#line"  # no attribute of a file can have this name


def read_bytes(file: Path, count: int = -1) -> bytes:
    status = file.stat()
    if not S_ISREG(status.st_mode):
        raise ValueError("not an ordinary file")
    if status.st_size > MAX_LABEL_BYTES:
        raise ValueError(f"larger than {MAX_LABEL_BYTES >> 30} GiB")
    with file.open("rb") as stream:
        return stream.read(count)


def start_of(file: Path) -> bytes:
    """Enough to tell the format by. It is empty for a file that cannot be read, which its reader then reports."""
    try:
        return read_bytes(file, 4096)
    except OSError, ValueError:
        return b""


def read_text(file: Path) -> str:
    text = read_bytes(file).decode("utf-8-sig")
    if "\0" in text:  # UTF-16 with no byte-order mark
        raise UnicodeError
    return text


def read_lines(file: Path) -> list[tuple[int, str]]:
    """The lines that hold anything, each with its number."""
    return [(number, line.strip()) for number, line in enumerate(read_text(file).splitlines(), 1) if line.strip()]


def read_json(file: Path) -> Any:
    return json.loads(read_bytes(file))


def read_xml(file: Path) -> Element:
    """As ElementTree would, but `line_of` knows where each element starts."""
    content = read_bytes(file)
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.StartElementHandler = lambda tag, given: builder.start(tag, given | {_LINE: str(parser.CurrentLineNumber)})
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    declared = _DECLARATION.match(content)
    try:
        # Expat itself knows no encoding with several bytes for a character, such as GBK, but Unicode's.
        parser.Parse(content.decode(declared[1].decode()) if declared else content, True)
    except (expat.ExpatError, LookupError, UnicodeError) as error:
        if not declared or declared[1].lower() in (b"utf-8", b"utf8"):
            read_text(file)  # a wrong encoding is the cause to give, if it is one
        elif not isinstance(error, expat.ExpatError):
            raise ValueError(f"not the {declared[1].decode()} that it declares: save and declare it as UTF-8") from None
        raise
    return builder.close()


def line_of(element: Element) -> int:
    return int(element.attrib[_LINE])
