"""Sampling a video's frames."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from insulator.core.photo import MAX_PIXELS, UnreadablePhotoError
from insulator.inspection.motion import MotionMeter

_MOTION_RATE = 10  # frames a second between which motion is measured: optical flow needs small steps

# FFmpeg would print its own complaints across the progress bar; ours go to skipped.csv.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


@dataclass(frozen=True)
class Frame:
    index: int
    seconds: float
    pixels: np.ndarray  # (H, W, 3) RGB bytes
    motion: np.ndarray | None  # since the sample before, as `MotionMeter.take` gives it


def sample_frames(path: Path, interval: float) -> Iterator[Frame]:
    """A frame every `interval` seconds. If the video ends early, this raises after its last good frame."""
    with path.open("rb") as stream:  # OpenCV cannot open every file name itself
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        video = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
        cv2.utils.logging.setLogLevel(level)
        try:
            yield from _sample(path, video, interval)
        finally:
            video.release()


def _sample(path: Path, video: cv2.VideoCapture, interval: float) -> Iterator[Frame]:
    rate, promised = video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)
    if not video.isOpened() or not rate > 0:
        raise UnreadablePhotoError(path, "not a video, or its recording was cut off")
    if video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
        raise UnreadablePhotoError(path, f"larger than the limit of {MAX_PIXELS:,} pixels")
    step, motion_step = max(1, round(interval * rate)), max(1, round(rate / _MOTION_RATE))
    meter = MotionMeter()
    for index in count():
        if not video.grab():
            break
        if index % step % motion_step:
            continue
        decoded, pixels = video.retrieve()
        if not decoded:
            break
        meter.add(pixels)
        if index % step == 0:
            seconds = round(video.get(cv2.CAP_PROP_POS_MSEC) / 1000, 3)
            yield Frame(index, seconds, cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), meter.take())
    if index == 0 or promised - index > rate / 2:  # some containers only estimate their length
        raise UnreadablePhotoError(path, f"truncated: only {index / rate:.1f} of {promised / rate:.1f} s can be read")
