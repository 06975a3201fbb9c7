"""The flight data that DJI drones write as subtitles, in an `.SRT` file beside each video."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path

from insulator.inspection.capture import number
from insulator.inspection.records import Capture, Position

_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
_CUE = re.compile(r"(\d+):(\d\d):(\d\d)[,.](\d{3})\s*-->")
_TIME = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d):(\d\d)")
_GPS = re.compile(rf"(?:GPS|RTK)\s*\(\s*{_NUMBER},\s*{_NUMBER},\s*{_NUMBER}(M?)")
_GIMBAL = re.compile(rf"G\.PRY\s*\({_NUMBER}[^,]*,\s*{_NUMBER}[^,]*,\s*{_NUMBER}")
_NAMED = re.compile(rf"(\w+)\s*:\s*{_NUMBER}(?=[\s\],Mm])")
_HEIGHT = re.compile(rf"\bH\s{_NUMBER}m")
_STALE = 2.0  # seconds after which a subtitle no longer tells where the drone is
_BLANK = Capture()


def subtitles_of(video: Path) -> Path | None:
    return next((path for suffix in (".SRT", ".srt", ".Srt") if (path := video.with_suffix(suffix)).is_file()), None)


class Subtitles:
    def __init__(self, path: Path | None) -> None:
        self._starts: list[float] = []
        self._texts: list[str] = []
        if path:
            with path.open(encoding="utf-8-sig", errors="replace") as lines:
                self._read(lines)

    def _read(self, lines: Iterable[str]) -> None:
        for line in lines:
            if cue := _CUE.search(line):
                hours, minutes, seconds, milliseconds = map(int, cue.groups())
                self._starts.append(3600 * hours + 60 * minutes + seconds + milliseconds / 1000)
                self._texts.append("")
            elif self._texts:
                self._texts[-1] += line

    def at(self, seconds: float) -> Capture:
        if not self._starts:
            return _BLANK
        index = max(0, bisect_right(self._starts, seconds + 0.001) - 1)
        return _parse(self._texts[index]) if abs(seconds - self._starts[index]) <= _STALE else _BLANK


def _parse(text: str) -> Capture:
    named = {name.lower(): float(value) for name, value in _NAMED.findall(text)}
    time, gimbal, height = _TIME.search(text), _GIMBAL.search(text), _HEIGHT.search(text)
    pitch, roll, yaw = (
        map(number, gimbal.groups()) if gimbal else (named.get(f"gb_{axis}") for axis in ("pitch", "roll", "yaw"))
    )
    return Capture(
        time="{}-{:0>2}-{:0>2}T{:0>2}:{}:{}".format(*time.groups()) if time else None,
        drone=_position(text, named),
        altitude=named.get("abs_alt", named.get("altitude")),
        height=float(height[1]) if height else named.get("rel_alt", named.get("barometer")),
        yaw=yaw,
        pitch=pitch,
        roll=roll,
    )


def _position(text: str, named: dict[str, float]) -> Position | None:
    if not (gps := _GPS.search(text)):
        return Position.of_fix(named.get("latitude"), named.get("longitude", named.get("longtitude")))
    first, second = float(gps[1]), float(gps[2])
    # A Matrice 300 writes (latitude, longitude, altitude in M); Phantoms and Mavics (longitude, latitude, satellites).
    latitude_first = abs(second) > 90 or (bool(gps[4]) and abs(first) <= 90)
    return Position.of_fix(first, second) if latitude_first else Position.of_fix(second, first)
