"""What people say of a flight: the log of edits, the page that makes them, its server, and learning from them.

It knows nothing of `inspection`, which builds on it. `server` and `lessons` are imported by name.
"""

from insulator.review.edits import PRIORITIES, VERSION, Changes, Edit, Origin, Priority, Saved, parse_edits, read_edits
from insulator.review.log import Log
from insulator.review.template import PAGE, PICTURES, page_template, signature

__all__ = [
    "PAGE",
    "PICTURES",
    "PRIORITIES",
    "VERSION",
    "Changes",
    "Edit",
    "Log",
    "Origin",
    "Priority",
    "Saved",
    "page_template",
    "parse_edits",
    "read_edits",
    "signature",
]
