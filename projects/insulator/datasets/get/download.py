"""Downloading a file so that an interruption loses nothing."""

import json
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from tqdm import tqdm

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing

MAX_BYTES = 50 << 30
_TIMEOUT = 60  # seconds of silence
_CHUNK = 1 << 16
_VERSION = 1


def download(url: str, target: Path) -> None:
    """Fetch `url` into `target`, continuing from what an earlier call left there if it is part of the same file."""
    if urlsplit(url).scheme not in ("http", "https"):
        raise InsulatorError(f"{url} is not an http or https link; for a file on disk use --archive")
    try:
        with _open(url, target) as response:
            _save(response, url, target)
    except HTTPError as error:
        raise InsulatorError(
            f"{url} answered {error.code} {error.reason}. Download it by hand and use --archive"
        ) from error
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise InsulatorError(f"downloading {url} stopped: {cause}. Run the command again to resume") from error


def discard(target: Path) -> None:
    target.unlink(missing_ok=True)
    _state_file(target).unlink(missing_ok=True)


def _state_file(target: Path) -> Path:
    return target.with_name(f"{target.name}.json")


def _open(url: str, target: Path) -> HTTPResponse:
    headers = {}
    if target.exists() and _state_file(target).exists():
        state = json.loads(_state_file(target).read_bytes())
        if state["version"] > _VERSION:
            raise InsulatorError(f"{target} was begun by a newer version of Insulator: upgrade, or delete it")
        if state["url"] == url:
            # Asking for the last byte again keeps the range valid when the file is already whole.
            headers["Range"] = f"bytes={max(target.stat().st_size - 1, 0)}-"
            if state["validator"]:
                headers["If-Range"] = state["validator"]
    try:
        return urlopen(Request(url, headers=headers), timeout=_TIMEOUT)
    except HTTPError as error:
        if error.code != HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            raise
        return urlopen(url, timeout=_TIMEOUT)


def _save(response: HTTPResponse, url: str, target: Path) -> None:
    start = max(target.stat().st_size - 1, 0) if response.status == HTTPStatus.PARTIAL_CONTENT else 0
    total = None if response.length is None else start + response.length
    with (
        target.open("ab") as stream,
        tqdm(desc="Downloading", total=total, initial=start, unit="B", unit_scale=True, mininterval=0.5) as progress,
    ):
        stream.truncate(start)
        with replacing(_state_file(target)) as state:
            validator = response.headers["ETag"] or response.headers["Last-Modified"]
            state.write(json.dumps({"version": _VERSION, "url": url, "validator": validator}).encode())
        received = start
        while chunk := response.read1(_CHUNK):
            received += stream.write(chunk)
            progress.update(len(chunk))
            if max(received, total or 0) > MAX_BYTES:
                raise InsulatorError(f"{url} is larger than {MAX_BYTES >> 30} GiB")
    if total is not None and received < total:
        raise ConnectionError(f"the connection closed after {received:,} of {total:,} bytes")
