"""Time, position and camera angles from a photo's EXIF, and from the XMP of DJI, Autel, Skydio and Parrot."""

import math
import re
from collections.abc import Mapping
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, NamedTuple

from PIL.ExifTags import GPS, IFD, Base

from insulator.core.photo import UnreadablePhotoError, opened

VOID_FIX = "the drone marked its position as invalid, and it was used all the same"
NO_HEMISPHERE = "the position names no hemisphere, and was not used"

# Cameras write tags as attributes, and photo editors rewrite them as elements. Packets are often not well-formed XML.
_TAG = re.compile(r"""(?<![/\w-])([\w-]+):(\w+)\s*(?:=\s*["']|>)([^"'<]+)""")
_SKYDIO_CAMERA = re.compile(
    r"<drone-skydio:CameraOrientationNED\b(.*?)(?:/>|</drone-skydio:CameraOrientationNED>)", re.S
)
_DJI_LIKE = ("drone-dji", "drone")  # Autel's newer cameras use DJI's names under the second prefix
_XMP_DEGREES = re.compile(r"(\d+),([\d.]+)(?:,([\d.]+))?([NSEW])")
_FILM_DIAGONAL = 43.27  # mm
_MILLIMETRES = {2: 25.4, 3: 10, 4: 1}  # in each of EXIF's units of resolution
# DJI's cameras that can turn away from the aircraft's nose: Zenmuse, Matrice 30 and 4, Mavic 2, and the Inspires'.
_PANNING = re.compile(r"Z|XT|[HLP]\d|M30|M4|MAVIC2|FC(350|550|65\d\d|2204|2403|4280)")
_PLAY = 5.0  # degrees by which any other camera may lag behind the nose

Tags = Mapping[str, str]


class Position(NamedTuple):
    """WGS 84, in degrees."""

    latitude: float
    longitude: float

    @classmethod
    def of_fix(cls, latitude: float | None, longitude: float | None) -> Position | None:
        """A receiver that has no fix writes zeros, or nothing."""
        if latitude is None or longitude is None or latitude == longitude == 0:
            return None
        return cls(round(latitude, 8), round(longitude, 8)) if abs(latitude) <= 90 and abs(longitude) <= 180 else None


class Capture(NamedTuple):
    """What the drone recorded with a photo or a video frame."""

    time: str | None = None  # ISO 8601 by the camera's clock, with an offset only if the camera wrote one
    drone: Position | None = None
    target: Position | None = None  # where the laser rangefinder hit
    altitude: float | None = None  # of the drone, in metres
    height: float | None = None  # of the drone above its take-off point
    yaw: float | None = None  # of the gimbal, in degrees, as the camera wrote it: not always a compass heading
    pitch: float | None = None  # 0 is level, and -90 straight down
    roll: float | None = None
    focal_length: float | None = None  # 35 mm equivalent, with any digital zoom
    thermal: bool | None = None  # None where the file does not say which camera took it
    remark: str | None = None  # what was doubtful or not understood
    heading: float | None = None  # where the camera looked, from 0 to 360 degrees clockwise from north
    distance: float | None = None  # from the camera to where the laser rangefinder hit, in metres

    def focal_pixels(self, size: tuple[int, int]) -> float | None:
        """The focal length in pixels of a photo of this size.

        The equivalent length refers to the whole sensor's diagonal, and a 16:9 photo is cut from a sensor of 4:3.
        """
        diagonal = math.hypot(*size) if max(size) < 1.6 * min(size) else 1.25 * max(size)
        return self.focal_length * diagonal / _FILM_DIAGONAL if self.focal_length else None

    @property
    def position(self) -> Position | None:
        return self.target or self.drone

    @property
    def position_of(self) -> Literal["target", "drone"] | None:
        return "target" if self.target else "drone" if self.drone else None


def read_capture(path: Path) -> Capture:
    """Whatever is missing or malformed is `None`."""
    try:
        with opened(path) as image:
            exif = image.getexif()
            gps, details = exif.get_ifd(IFD.GPSInfo), exif.get_ifd(IFD.Exif)
            packet = image.info.get("xmp")
    except UnreadablePhotoError:
        return Capture()
    tags = _tags(packet.decode(errors="replace") if isinstance(packet, bytes) else "")
    drone = _drone(gps, _xmp_position(tags))
    void = str(gps.get(GPS.GPSStatus)).startswith("V") or tags.get("GpsStatus") == "Invalid"
    unsigned = not drone and _degrees(gps.get(GPS.GPSLatitude), "N")
    altitude, target = _first(tags, "AbsoluteAltitude"), _target(tags)
    make, model = (
        str(tags.get(f"tiff:{tag.name}") or exif.get(tag, "")).strip("\0 ") for tag in (Base.Make, Base.Model)
    )
    yaw = _first(tags, "GimbalYawDegree", "drone-parrot:CameraYawDegree", "skydio camera Yaw", "Camera:Yaw")
    return Capture(
        time=_time(exif, details, tags),
        drone=drone,
        target=target,
        altitude=_exif_altitude(gps) if altitude is None else altitude,
        height=_first(tags, "RelativeAltitude", "Camera:AboveGroundAltitude"),
        yaw=yaw,
        pitch=_pitch(tags, make, model),
        roll=_first(tags, "GimbalRollDegree", "drone-parrot:CameraRollDegree", "skydio camera Roll", "Camera:Roll"),
        focal_length=_focal_length(details),
        thermal=_is_thermal(tags),
        remark=VOID_FIX if drone and void else NO_HEMISPHERE if unsigned else None,
        heading=_heading(yaw, _first(tags, "FlightYawDegree"), model, gps),
        distance=(_first(tags, "LRFTargetDistance") or None) if target else None,
    )


def number(value: Any) -> float | None:
    """XMP writes some numbers as fractions."""
    try:
        result = float(Fraction(value) if isinstance(value, str) and "/" in value else value)
    except TypeError, ValueError, ZeroDivisionError, OverflowError:
        return None
    return result if math.isfinite(result) else None


def _tags(packet: str) -> Tags:
    """DJI's go by their bare names, and the others by prefix and name."""
    tags = {
        name if prefix in _DJI_LIKE else f"{prefix}:{name}": text.strip() for prefix, name, text in _TAG.findall(packet)
    }
    if camera := _SKYDIO_CAMERA.search(packet):  # the vehicle's own angles have the same names
        tags |= {f"skydio camera {name}": text for _, name, text in _TAG.findall(camera[1])}
    return tags


def _first(tags: Tags, *names: str) -> float | None:
    return next((value for name in names if (value := number(tags.get(name))) is not None), None)


def _heading(gimbal: float | None, aircraft: float | None, model: str, gps: Mapping[int, Any]) -> float | None:
    """Most gimbals write a compass heading. Those of DJI's small drones write their angle to the nose, or zero."""
    if aircraft is not None and not _PANNING.match(model):
        if gimbal is None:
            gimbal = aircraft
        elif abs(gimbal) <= _PLAY:
            agree = abs((aircraft - gimbal + 180) % 360 - 180) <= _PLAY  # so it faces north, whichever it writes
            gimbal = aircraft if agree else aircraft + gimbal
    heading = number(gps.get(GPS.GPSImgDirection)) if gimbal is None else gimbal
    return None if heading is None else round(heading % 360, 2)


def _pitch(tags: Tags, make: str, model: str) -> float | None:
    """Pix4D's tag counts up from straight down. Autel's XL cameras put DJI's angle in it."""
    pitch = _first(tags, "GimbalPitchDegree", "drone-parrot:CameraPitchDegree", "skydio camera Pitch")
    if pitch is not None or (pitch := _first(tags, "Camera:Pitch")) is None:
        return pitch
    as_dji = pitch < 0 or (make.lower().startswith("autel") and model.startswith("XL"))
    return pitch if as_dji else pitch - 90


def _focal_length(details: Mapping[int, Any]) -> float | None:
    """A camera that states no 35 mm equivalent may state its lens and the size of its sensor."""
    length = number(details.get(Base.FocalLengthIn35mmFilm))
    names = Base.FocalLength, Base.FocalPlaneXResolution, Base.ExifImageWidth, Base.ExifImageHeight
    lens, density, width, height = (number(details.get(name)) for name in names)
    unit = _MILLIMETRES.get(details.get(Base.FocalPlaneResolutionUnit, 2))
    if not length and lens and density and width and height and unit:
        length = round(lens * density / unit * _FILM_DIAGONAL / math.hypot(width, height), 1)
    return length * max(1, number(details.get(Base.DigitalZoomRatio)) or 1) if length and length > 0 else None


def _is_thermal(tags: Tags) -> bool | None:
    names = ("ImageSource", "drone-skydio:CameraSource", "Camera:BandName")
    camera = " ".join(tags.get(name, "") for name in names).lower()
    if "Camera:TlinearGain" in tags or any(word in camera for word in ("infrared", "thermal", "lwir")):
        return True
    return False if camera.strip() else None


def _time(exif: Mapping[int, Any], details: Mapping[int, Any], tags: Tags) -> str | None:
    def of_exif(moment: Any, zone: Any) -> str:
        day, _, clock = str(moment).strip("\0 ").partition(" ")
        offset = re.match(r"[+-]\d\d:\d\d", str(zone))
        return f"{day.replace(':', '-')}T{clock}{offset[0] if offset else ''}"

    # Skydio writes no original time. A photo editor changes the plain one, but it also signs the file.
    unedited = "xmp:ModifyDate" not in tags or exif.get(Base.Make) == "Skydio"
    for text in (
        of_exif(details.get(Base.DateTimeOriginal), details.get(Base.OffsetTimeOriginal)),
        of_exif(details.get(Base.DateTimeDigitized), details.get(Base.OffsetTimeDigitized)),
        of_exif(exif.get(Base.DateTime) if unedited and Base.Make in exif else None, details.get(Base.OffsetTime)),
        tags.get("exif:DateTimeOriginal", tags.get("xmp:CreateDate", "")),
    ):
        try:
            return datetime.fromisoformat(text).isoformat(timespec="seconds")
        except ValueError:
            continue
    return None


def _drone(gps: Mapping[int, Any], of_xmp: Position | None) -> Position | None:
    """EXIF's position comes first. North and east are what a writer puts by default, so XMP's minus overrules them."""
    of_exif = Position.of_fix(
        _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef)),
        _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef)),
    )
    if not (of_exif and of_xmp):
        return of_exif or of_xmp
    return Position(*(-a if b < 0 < a and abs(a + b) < 1e-4 else a for a, b in zip(of_exif, of_xmp, strict=True)))


def _degrees(parts: Any, hemisphere: Any) -> float | None:
    """EXIF's numbers have no sign, but some writers give them one."""
    letter = hemisphere.decode(errors="replace") if isinstance(hemisphere, bytes) else str(hemisphere or "")
    values = [number(part) for part in (parts if isinstance(parts, tuple) else [parts])]
    if not values or values[0] is None:
        return None
    sign = -1 if values[0] < 0 else {"N": 1, "E": 1, "S": -1, "W": -1}.get(letter.strip()[:1].upper())
    size = sum(abs(value or 0) / 60**place for place, value in enumerate(values))  # unused seconds may be 0/0
    return sign and sign * size


def _exif_altitude(gps: Mapping[int, Any]) -> float | None:
    altitude = number(gps.get(GPS.GPSAltitude))
    return -altitude if altitude and gps.get(GPS.GPSAltitudeRef) in (1, b"\x01") else altitude


def _xmp_position(tags: Tags) -> Position | None:
    def degrees(standard: str, *names: str) -> float | None:
        written = _XMP_DEGREES.fullmatch(tags.get(standard, ""))
        return _degrees(written.groups()[:3], written[4]) if written else _first(tags, *names)

    return Position.of_fix(
        degrees("exif:GPSLatitude", "GpsLatitude", "drone-skydio:Latitude"),
        degrees("exif:GPSLongitude", "GpsLongitude", "GpsLongtitude", "drone-skydio:Longitude"),  # firmware has both
    )


def _target(tags: Tags) -> Position | None:
    if tags.get("LRFStatus", "Normal") != "Normal":  # too close, too far or switched off
        return None
    return Position.of_fix(_first(tags, "LRFTargetLat"), _first(tags, "LRFTargetLon"))
