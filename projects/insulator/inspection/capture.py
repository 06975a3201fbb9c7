"""Time, position and gimbal angles from a photo's EXIF and DJI's XMP."""

import math
import re
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL.ExifTags import GPS, IFD, Base

from insulator.core.photo import UnreadablePhotoError, opened
from insulator.inspection.records import Capture, Position

# Cameras write these as attributes, and photo editors rewrite them as elements.
_DJI_TAG = re.compile(rb"""drone-dji:(\w+)\s*(?:=\s*["']|>)([^"'<]+)""")


def read_capture(path: Path) -> Capture:
    """Whatever is missing or malformed is `None`."""
    try:
        with opened(path) as image:
            exif = image.getexif()
            gps, details = exif.get_ifd(IFD.GPSInfo), exif.get_ifd(IFD.Exif)
            xmp = image.info.get("xmp")
    except UnreadablePhotoError:
        return Capture()
    tags = _DJI_TAG.findall(xmp) if isinstance(xmp, bytes) else []
    dji = {name.decode(): value.decode(errors="replace").strip() for name, value in tags}
    altitude = number(dji.get("AbsoluteAltitude"))
    return Capture(
        time=_time(details),
        drone=_exif_position(gps) or _xmp_position(dji),
        target=_target(dji),
        altitude=_exif_altitude(gps) if altitude is None else altitude,
        height=number(dji.get("RelativeAltitude")),
        yaw=number(dji.get("GimbalYawDegree")),
        pitch=number(dji.get("GimbalPitchDegree")),
        roll=number(dji.get("GimbalRollDegree")),
    )


def number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, ZeroDivisionError):
        return None


def _time(details: Mapping[int, Any]) -> str | None:
    day, _, clock = str(details.get(Base.DateTimeOriginal)).strip("\0 ").partition(" ")
    offset = re.match(r"([+-]\d\d:\d\d)?", str(details.get(Base.OffsetTimeOriginal)))
    try:
        return datetime.fromisoformat(f"{day.replace(':', '-')}T{clock}{offset[0] if offset else ''}").isoformat()
    except ValueError:
        return None


def _exif_position(gps: Mapping[int, Any]) -> Position | None:
    if str(gps.get(GPS.GPSStatus)).startswith("V"):  # "void": the receiver had no fix
        return None
    return Position.of_fix(
        _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef)),
        _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef)),
    )


def _degrees(parts: Any, hemisphere: Any) -> float | None:
    sign = {"N": 1, "E": 1, "S": -1, "W": -1}.get(str(hemisphere)[:1].upper())
    values = [number(part) for part in (parts if isinstance(parts, tuple) else [parts])]
    if sign is None or not values or values[0] is None:
        return None
    return sign * sum((value or 0) / 60**place for place, value in enumerate(values))  # unused seconds may be 0/0


def _exif_altitude(gps: Mapping[int, Any]) -> float | None:
    altitude = number(gps.get(GPS.GPSAltitude))
    return -altitude if altitude and gps.get(GPS.GPSAltitudeRef) in (1, b"\x01") else altitude


def _xmp_position(dji: Mapping[str, str]) -> Position | None:
    if dji.get("GpsStatus") == "Invalid":
        return None
    longitude = dji.get("GpsLongitude", dji.get("GpsLongtitude"))  # some firmware spells it so
    return Position.of_fix(number(dji.get("GpsLatitude")), number(longitude))


def _target(dji: Mapping[str, str]) -> Position | None:
    if dji.get("LRFStatus", "Normal") != "Normal":  # too close, too far or switched off
        return None
    return Position.of_fix(number(dji.get("LRFTargetLat")), number(dji.get("LRFTargetLon")))
