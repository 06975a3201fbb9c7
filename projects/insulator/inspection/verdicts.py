"""The file of verdicts that the report's page saves."""

import json
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.inspection.records import Verdict

VERSION = 1


def read_verdicts(path: Path) -> dict[str, Verdict | None]:
    """By finding. `None` takes an earlier verdict back."""
    try:
        saved = json.loads(path.read_bytes())
        if saved["version"] > VERSION:
            raise InsulatorError(f"{path}: written by a newer version of Insulator")
        for identifier, verdict in saved["verdicts"].items():
            if verdict not in ("confirmed", "rejected", None):
                raise InsulatorError(f"{path}: {verdict!r} for {identifier!r} is neither 'confirmed' nor 'rejected'")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InsulatorError(f'{path}: not a file from the report\'s "Save verdicts" button') from error
    return saved["verdicts"]
