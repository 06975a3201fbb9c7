"""The flight data that DJI and Autel drones write as subtitles, inside a video or in a file beside it."""

import re
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path

from insulator.core.photo import UnreadablePhotoError
from insulator.inspection.media.capture import Capture, Position, number
from insulator.inspection.media.video import open_media

_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
_TIME = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d):(\d\d)")
_GPS = re.compile(rf"(?:GPS|RTK)\s*\(\s*{_NUMBER},\s*{_NUMBER},\s*{_NUMBER}(M?)")
_BY_HEMISPHERE = re.compile(rf"GPS\s*\(\s*([NSEW]):\s*{_NUMBER},\s*([NSEW]):\s*{_NUMBER}(?:,\s*{_NUMBER})?")  # Autel's
_GIMBAL = re.compile(rf"G\.PRY\s*\({_NUMBER}[^,]*,\s*{_NUMBER}[^,]*,\s*{_NUMBER}")
_NAMED = re.compile(rf"(\w+)\s*:\s*{_NUMBER}(?=[\s\],Mm])")
_HEIGHT = re.compile(rf"\bH\s{_NUMBER}m")
_STALE = 2.0  # seconds after which a subtitle no longer tells where the drone is
_SUFFIXES = (".SRT", ".srt", ".Srt", ".ASS", ".ass", ".VTT", ".vtt")
_MOST_BYTES = 1_000_000_000


def subtitles_of(video: Path) -> Path | None:
    return next((path for suffix in _SUFFIXES if (path := video.with_suffix(suffix)).is_file()), None)


class Subtitles:
    def __init__(self, *files: Path | None) -> None:
        """Of `files`, each a file of subtitles or a video, the first that has positions counts."""
        self._cues: list[tuple[float, str]] = []
        self._remark = None
        for path in filter(None, files):
            cues, beside = _cues(path), path.suffix in _SUFFIXES
            if any(_parse(text).drone for _, text in cues):
                self._cues, self._remark = cues, None
                return
            if cues or beside:
                self._cues, self._remark = self._cues or cues, "the video's subtitles give no position in a known form"

    def at(self, seconds: float) -> Capture:
        index = max(0, bisect_right(self._cues, seconds + 0.001, key=lambda cue: cue[0]) - 1)
        fresh = self._cues and abs(seconds - self._cues[index][0]) <= _STALE
        return (_parse(self._cues[index][1]) if fresh else Capture())._replace(remark=self._remark)


def _cues(path: Path) -> list[tuple[float, str]]:
    """Each subtitle's start and text, as far as they can be read."""
    cues: list[tuple[float, str]] = []
    if path.suffix in _SUFFIXES and path.stat().st_size > _MOST_BYTES:
        return cues
    with suppress(UnreadablePhotoError), open_media(path) as media:
        start = (
            float(media.streams.video[0].start_time or 0) * media.streams.video[0].time_base
            if media.streams.video
            else 0
        )
        for packet in media.demux(media.streams.subtitles[0]) if media.streams.subtitles else ():
            if packet.pts is not None:
                text = bytes(packet).decode(errors="replace").replace("\\N", "\n")
                cues.append((float(packet.pts * packet.time_base - start), f"{text}\n"))
    return sorted(cues)


def _parse(text: str) -> Capture:
    named = {name.lower(): float(value) for name, value in _NAMED.findall(text)}
    time, gimbal, height = _TIME.search(text), _GIMBAL.search(text), _HEIGHT.search(text)
    autel = _BY_HEMISPHERE.search(text)
    pitch, roll, yaw = (
        map(number, gimbal.groups()) if gimbal else (named.get(f"gb_{axis}") for axis in ("pitch", "roll", "yaw"))
    )
    return Capture(
        time="{}-{:0>2}-{:0>2}T{:0>2}:{}:{}".format(*time.groups()) if time else None,
        drone=_position(text, named),
        altitude=number(autel[5]) if autel else named.get("abs_alt", named.get("altitude")),
        height=float(height[1]) if height else named.get("rel_alt", named.get("barometer")),
        yaw=yaw,
        pitch=pitch,
        roll=roll,
        heading=None if yaw is None else round(yaw % 360, 2),
    )


def _position(text: str, named: dict[str, float]) -> Position | None:
    if autel := _BY_HEMISPHERE.search(text):
        parts = {autel[at]: abs(float(autel[at + 1])) * (-1 if autel[at] in "SW" else 1) for at in (1, 3)}
        return Position.of_fix(parts.get("N", parts.get("S")), parts.get("E", parts.get("W")))
    if not (gps := _GPS.search(text)):
        return Position.of_fix(named.get("latitude"), named.get("longitude", named.get("longtitude")))
    first, second = float(gps[1]), float(gps[2])
    # A Matrice 300 writes (latitude, longitude, altitude in M); Phantoms and Mavics (longitude, latitude, satellites).
    latitude_first = abs(second) > 90 or (bool(gps[4]) and abs(first) <= 90)
    return Position.of_fix(first, second) if latitude_first else Position.of_fix(second, first)
