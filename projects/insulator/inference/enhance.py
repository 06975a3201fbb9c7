"""Insulator-YOLO's enhancement (section 2.1): non-local means, then Laplacian sharpening."""

from dataclasses import dataclass

import cv2
import numpy as np

_LAPLACIAN = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32)  # eq. 6


@dataclass(frozen=True)
class Enhancement:
    """The paper gives none of these values; `docs/insulator_yolo.md` has the reasons for ours."""

    strength: float = 5.0  # h of eq. 2, in grey levels
    patch: int = 3  # side of the neighbourhoods that eq. 2 compares
    search: int = 7  # side of the window Ω of eq. 1
    sharpening: float = 0.3  # k of eq. 7

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        denoised = cv2.fastNlMeansDenoising(pixels, None, self.strength, self.patch, self.search)  # eq. 1-3
        kernel = self.sharpening * _LAPLACIAN
        kernel[1, 1] += 1  # eq. 5 and 7 as one convolution
        return cv2.filter2D(denoised, -1, kernel)
