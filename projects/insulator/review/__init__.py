"""What people say of a flight: the log of edits, the page that makes them, its server, and learning from them.

It knows nothing of `inspection`, which builds on it. `folding`, `server` and `lessons` are imported by name.
"""

from insulator.review.edits import (
    PRIORITIES,
    VERSION,
    Changes,
    Edit,
    Origin,
    Priority,
    Saved,
    Verdict,
    parse_edits,
    read_edits,
)
from insulator.review.folding import Opinion
from insulator.review.log import LOG, Log
from insulator.review.template import PAGE, PICTURES, flight_of_page, page_template, signature, tell_open_pages

__all__ = [
    "LOG",
    "PAGE",
    "PICTURES",
    "PRIORITIES",
    "VERSION",
    "Changes",
    "Edit",
    "Log",
    "Opinion",
    "Origin",
    "Priority",
    "Saved",
    "Verdict",
    "flight_of_page",
    "page_template",
    "parse_edits",
    "read_edits",
    "signature",
    "tell_open_pages",
]
