"""How each part of the picture moves between two sampled frames.

Dense flow, not one camera transform, because a string close to the drone moves much faster than the ground behind it.
"""

import cv2
import numpy as np

SIZE = (384, 216)
_CUT = 0.35  # two frames whose fine detail correlates less than this, once aligned, show different scenes
_GRID = np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype(np.float32)


class MotionMeter:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._last: np.ndarray | None = None
        self._points: np.ndarray | None = None  # where the pixels of the last sample are now

    def add(self, grey: np.ndarray) -> None:
        """`grey` is a frame at `SIZE`."""
        if self._last is not None and self._points is not None:
            flow = self._flow.calc(self._last, grey, None)  # type: ignore[call-overload]
            aligned = _detail(_read(grey, _GRID + flow))
            likeness = cv2.matchTemplate(aligned, _detail(self._last), cv2.TM_CCOEFF_NORMED)[0, 0]
            self._points = self._points + _read(flow, self._points) if likeness >= _CUT else None
        self._last = grey

    def take(self) -> np.ndarray | None:
        """(h, w, 2) shifts since the last call, as shares of the frame's width and height. `None` across a cut."""
        points, self._points = self._points, _GRID
        return None if points is None else (points - _GRID) / np.array(SIZE, np.float32)


def _detail(grey: np.ndarray) -> np.ndarray:
    """Flow can bend the broad shapes of any scene into those of another, but not the detail."""
    return grey.astype(np.float32) - cv2.blur(grey, (9, 9))


def _read(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    return cv2.remap(values, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
