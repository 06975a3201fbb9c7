"""Reading a photo: upright, RGB, and no larger than it is needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from insulator.core.errors import InsulatorError

SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})
MAX_PIXELS = 120_000_000


class UnreadablePhotoError(InsulatorError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path, self.cause = path, cause


def is_photo(path: Path) -> bool:
    """Go by name. Hidden files, such as macOS's `._*` companions, are not photos."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize without aliasing: halve by averaging while that is possible, then interpolate."""
    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if pixels.shape[:2] == (height, width):
        return pixels
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadablePhotoError(path, f"{image.width}×{image.height} is past {MAX_PIXELS:,} pixels")
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnreadablePhotoError(path, str(error)) from error


class Photo:
    """A photo whose size is known at once and whose pixels are decoded on demand.

    `width` and `height` are those of the upright photo, and every box in the project is in those pixels.
    """

    def __init__(self, source: Path | np.ndarray) -> None:
        """`source` is a file, or (H, W, 3) RGB bytes such as a video frame."""
        self._source = source
        self._decoded = source if isinstance(source, np.ndarray) else None
        if isinstance(source, np.ndarray):
            self.height, self.width = source.shape[:2]
            return
        with _opened(source) as image:
            turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            self.width, self.height = image.size[::-1] if turned else image.size

    def pixels(self, scale: float = 1.0) -> np.ndarray:
        """The whole photo as (H, W, 3) RGB bytes, at `scale` times its size."""
        return self.crop((0, 0, self.width, self.height), scale)

    def crop(self, region: tuple[int, int, int, int], scale: float) -> np.ndarray:
        """The part `(x1, y1, x2, y2)` of the photo, at `scale` times its size."""
        decoded = self._at_least(min(scale, 1.0))
        x1, y1, x2, y2 = region
        across, down = decoded.shape[1] / self.width, decoded.shape[0] / self.height
        left, top = int(x1 * across), int(y1 * down)
        part = decoded[top : max(top + 1, round(y2 * down)), left : max(left + 1, round(x2 * across))]
        return resize(part, max(1, round((x2 - x1) * scale)), max(1, round((y2 - y1) * scale)))

    def _at_least(self, scale: float) -> np.ndarray:
        if self._decoded is None or self._decoded.shape[1] < int(self.width * scale):
            assert isinstance(self._source, Path)
            with _opened(self._source) as image:
                # A JPEG decoder can skip to 1/2, 1/4 or 1/8 of the size, which is several times faster.
                image.draft("RGB", (max(1, int(image.width * scale)), max(1, int(image.height * scale))))
                ImageOps.exif_transpose(image, in_place=True)
                self._decoded = _rgb(image)
        return self._decoded


def _rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I;16"):  # Pillow would clip these to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
