"""The page as one file, with its style and scripts inside and places for its flight's id and data."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from insulator.core.files import replacing
from insulator.core.wording import short_hash

PAGE, PICTURES = "report.html", "report_files"  # in a report's folder
SIGNAL = f"{PICTURES}/run.svg"

_SCRIPTS = ("figures", "flight", "edits", "store", "plot", "overview", "stage", "workspace", "panels", "main")


def flight_of_page(folder: Path) -> str | None:
    """The id of the flight whose page is in a folder now."""
    try:
        with (folder / PAGE).open("rb") as stream:
            found = re.search(rb'<meta name="flight" content="(\w+)">', stream.read(2000))
    except OSError:
        return None
    return found[1].decode() if found else None


def tell_open_pages(folder: Path, run: int, *, unfinished: bool) -> None:
    """A page that was opened from disk can read nothing beside it but pictures, so the news is a picture's size."""
    if (folder / PAGE).is_file():
        (folder / PICTURES).mkdir(exist_ok=True)
        with replacing(folder / SIGNAL) as stream:
            stream.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"/>' % (run, 1 + unfinished))


def signature() -> str:
    """Differs between releases whose pages differ."""
    return short_hash(page_template())


@cache
def page_template() -> str:
    def asset(name: str) -> str:
        return (files(__package__) / "page" / name).read_text(encoding="utf-8")

    script = '"use strict";\n' + "\n".join(asset(f"{name}.js") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = asset("page.html").replace("{{digest}}", digest).replace("{{style}}", asset("page.css"))
    return page.replace("{{script}}", script)
