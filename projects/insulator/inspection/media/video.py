"""Sampling a video's frames, by its own clock, and measuring how the picture moves between them."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from insulator.core.photo import MAX_PIXELS, UnreadablePhotoError

# FFmpeg goes by content, and its other formats include playlists that would open further files and addresses.
_FORMATS = "mov,avi,matroska,mpegts,mpeg,mpegvideo,asf,flv,mxf,h264,hevc,srt,ass,webvtt"
_MOTION_STEP = 0.1  # seconds between the frames that motion is measured on: optical flow needs small steps
_EARLY = 0.02  # seconds by which a frame may precede its turn, as at 29.97 frames a second
_MOST_MISSING = 0.5  # seconds; containers round their length
_MOTION_SIZE = (384, 216)
_CUT = 0.35  # two frames whose fine detail correlates less than this, once aligned, show different scenes
_GRID = np.dstack(np.meshgrid(*map(np.arange, _MOTION_SIZE))).astype(np.float32)
_NOT_A_VIDEO = "not a video, or its recording was cut off"


@dataclass(frozen=True)
class Frame:
    index: int
    seconds: float
    pixels: np.ndarray  # (H, W, 3) RGB bytes
    motion: np.ndarray | None  # since the sample before, as `MotionMeter.take` gives it


class MotionMeter:
    """Dense flow, not one camera transform: a string close to the drone moves much faster than the ground behind it."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._last: np.ndarray | None = None
        self._points: np.ndarray | None = None  # where the pixels of the last sample are now

    def add(self, grey: np.ndarray) -> None:
        """`grey` is a frame at `_MOTION_SIZE`."""
        if self._last is not None and self._points is not None:
            flow = self._flow.calc(self._last, grey, None)  # type: ignore[call-overload]
            aligned = _detail(_read(grey, _GRID + flow))
            likeness = cv2.matchTemplate(aligned, _detail(self._last), cv2.TM_CCOEFF_NORMED)[0, 0]
            self._points = self._points + _read(flow, self._points) if likeness >= _CUT else None
        self._last = grey

    def take(self) -> np.ndarray | None:
        """(h, w, 2) shifts since the last call, as shares of the frame's width and height. `None` across a cut."""
        points, self._points = self._points, _GRID
        return None if points is None else (points - _GRID) / np.array(_MOTION_SIZE, np.float32)


def _detail(grey: np.ndarray) -> np.ndarray:
    """Flow can bend the broad shapes of any scene into those of another, but not the detail."""
    return grey.astype(np.float32) - cv2.blur(grey, (9, 9))


def _read(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.remap(values, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@contextmanager
def open_media(path: Path) -> Iterator[Any]:
    """Whatever FFmpeg cannot read inside the block is an `UnreadablePhotoError`."""
    import av  # slow to import, and most flights have no video

    with path.open("rb") as stream:
        try:
            with av.open(stream, "r", container_options={"format_whitelist": _FORMATS}) as media:
                yield media
        except (av.FFmpegError, OSError) as error:  # FFmpeg's seeks in a cut-off file fail as the latter
            raise UnreadablePhotoError(path, _NOT_A_VIDEO) from error


def sample_frames(path: Path, interval: float, also: Container[int] = ()) -> Iterator[Frame]:
    """A frame every `interval` seconds, and those numbered `also`. If part is lost, this raises after the last."""
    meter, due, measured = MotionMeter(), 0.0, -np.inf
    for index, seconds, frame in _decode(path):
        on_time = seconds >= due - min(_EARLY, interval / 2)
        sampled = on_time or index in also
        if sampled or seconds >= measured + _MOTION_STEP - _EARLY:
            width, height = _MOTION_SIZE[::-1] if frame.rotation % 180 else _MOTION_SIZE
            meter.add(_upright(frame, format="gray", width=width, height=height, interpolation="AREA"))
            measured = seconds
        if on_time:
            due = (max(due, seconds) / interval + 1e-6) // 1 * interval + interval
        if sampled:
            yield Frame(index, round(seconds, 3), _upright(frame, format="rgb24"), meter.take())


def frames_at(path: Path, wanted: dict[int, float]) -> Iterator[tuple[int, np.ndarray]]:
    """The pixels of the frames that `sample_frames` gave with these numbers and times."""
    with open_media(path) as media:
        video = media.streams.video[0]
        video.codec_context.thread_type = "AUTO"
        start = video.start_time or 0
        # Only these keep an index, without which a seek can land after the frame.
        if {"mov", "matroska"} & set(media.format.name.split(",")):
            for index, seconds in sorted(wanted.items()):
                target = start + int((seconds - 0.001) / video.time_base)
                media.seek(max(start, target), stream=video)
                if frame := next((each for each in media.decode(video) if each.pts >= target), None):
                    yield index, _upright(frame, format="rgb24")
            return
    for index, _, frame in _decode(path):
        if index in wanted:
            yield index, _upright(frame, format="rgb24")
        if index >= max(wanted):
            return


def _upright(frame: Any, **form: Any) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(**form), round(frame.rotation / 90)))


def _decode(path: Path) -> Iterator[tuple[int, float, Any]]:
    """Each sound frame, with its number and its seconds since the first."""
    from av import FFmpegError

    with open_media(path) as media:
        if not media.streams.video or not (video := media.streams.video[0]).codec_context:
            raise UnreadablePhotoError(path, _NOT_A_VIDEO)
        if video.codec_context.width * video.codec_context.height > MAX_PIXELS:
            raise UnreadablePhotoError(path, f"larger than the limit of {MAX_PIXELS:,} pixels")
        video.codec_context.thread_type = "AUTO"
        step = 1 / float(video.average_rate or video.guessed_rate or 25)
        index, seconds, end, start, lost = -1, -step, 0.0, None, 0
        for packet in media.demux(video):
            try:
                frames = packet.decode()
            except FFmpegError:
                lost += 1
                continue
            for frame in frames:
                index += 1
                stamp = seconds + step + (start or 0) if frame.time is None else frame.time
                if start is None or stamp - start < seconds - 1:  # joined recordings begin their clocks again
                    start = stamp - seconds - step
                seconds = stamp - start
                end = max(end, seconds + max(step, float((frame.duration or 0) * video.time_base)))
                if frame.is_corrupt:
                    lost += 1
                else:
                    yield index, seconds, frame
        promised = _promised_seconds(media, video) - max(
            0, (start or 0) - float((video.start_time or 0) * video.time_base)
        )
    if index < 0:
        raise UnreadablePhotoError(path, _NOT_A_VIDEO)
    if promised - end > _MOST_MISSING:
        raise UnreadablePhotoError(path, f"truncated (only {end:.1f} of {promised:.1f} s can be read)")
    if lost:
        raise UnreadablePhotoError(path, f"truncated or damaged ({lost:,} of its frames cannot be read)")


def _promised_seconds(media: Any, video: Any) -> float:
    """The length of the picture as the header states it, or 0. The container's own may be that of a longer sound."""
    if media.format.name == "avi":  # FFmpeg shortens the stated length to suit a file that was cut off
        return float(video.frames * video.time_base)
    if video.duration:
        return float(video.duration * video.time_base)
    if len(clock := video.metadata.get("DURATION", "").split(":")) == 3:  # Matroska states the end, not the length
        return (
            3600 * int(clock[0])
            + 60 * int(clock[1])
            + float(clock[2])
            - float((video.start_time or 0) * video.time_base)
        )
    return (media.duration or 0) / 1e6 if len(media.streams) == 1 else 0
