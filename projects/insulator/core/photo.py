"""Reading a photo: upright, RGB, and no larger than it is needed."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from insulator.core.errors import InsulatorError
from insulator.core.jpeg import DamagedJpegError, decode_jpeg, mended

SUFFIXES = frozenset({".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".bmp", ".webp", ".avif"})
# Photos too, which the user must convert. A reader names them, where it would pass over other files.
UNDECODABLE = frozenset(
    {".dng", ".arw", ".cr2", ".cr3", ".nef", ".nrw", ".iiq", ".rw2", ".raf", ".orf", ".pef", ".3fr", ".raw", ".gpr"}
    | {".heic", ".heif", ".hif", ".jxl", ".jp2", ".gif", ".psd", ".exr", ".ppm", ".pgm", ".tga"}
)
MAX_PIXELS = 120_000_000

# A JPEG decoder can skip to 1/2, 1/4 or 1/8 of the size. Below about this many pixels on the longer side that saves
# almost nothing more, and one decode then serves the first pass, most second passes and the report's pictures.
_LEAST_SIDE = 1000

# For each EXIF orientation: whether to transpose, and then OpenCV's code for the flip.
_UPRIGHT = {2: (False, 1), 3: (False, -1), 4: (False, 0), 5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0)}

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit here
warnings.filterwarnings("ignore", "Corrupt EXIF")  # what cannot be read of it counts as missing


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
def opened(path: Path) -> Iterator[Image.Image]:
    """Open without decoding. Whatever goes wrong with the file inside the block is an `UnreadablePhotoError`."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise UnreadablePhotoError(path, f"larger than the limit of {MAX_PIXELS:,} pixels") from error
    except UnidentifiedImageError as error:
        raise UnreadablePhotoError(path, "not an image" if path.stat().st_size else "empty file") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise UnreadablePhotoError(path, getattr(error, "strerror", None) or str(error)) from error


class Photo:
    """A photo whose size is known at once and whose pixels are decoded on demand.

    `width` and `height` are those of the upright photo, and every box in the project is in those pixels.
    """

    def __init__(self, source: str | Path | np.ndarray) -> None:
        """`source` is a file, or (H, W, 3) RGB bytes such as a video frame."""
        self._source = source = Path(source) if isinstance(source, str) else source
        self._decoded: dict[int, np.ndarray] = {}  # by how many times it was reduced
        self._most_reduction, self._plain_jpeg = 1, False
        if isinstance(source, np.ndarray):
            self.height, self.width = source.shape[:2]
            self._decoded[1] = source
            return
        with opened(source) as image:
            # Pillow turns a TIFF upright by itself.
            self._orientation = 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)
            turned = self._orientation in (5, 6, 7, 8)
            self.width, self.height = image.size[::-1] if turned else image.size
            self._plain_jpeg = image.format in ("JPEG", "MPO") and image.mode in ("RGB", "L")
            if image.format in ("JPEG", "MPO"):
                self._most_reduction = _reduction(min(max(image.size) / _LEAST_SIDE, *image.size))

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def pixels(self, scale: float = 1.0) -> np.ndarray:
        """The whole photo as (H, W, 3) RGB bytes, at `scale` times its size."""
        return self.crop((0, 0, self.width, self.height), scale)

    def crop(self, region: tuple[int, int, int, int], scale: float) -> np.ndarray:
        """The part `(x1, y1, x2, y2)` of the photo, at `scale` times its size. Earlier calls do not change it."""
        reduction = min(_reduction(1 / scale), self._most_reduction)
        if reduction not in self._decoded:
            self._decoded[reduction] = self._decode(reduction)
        decoded = self._decoded[reduction]
        x1, y1, x2, y2 = region
        across, down = decoded.shape[1] / self.width, decoded.shape[0] / self.height
        left, top = int(x1 * across), int(y1 * down)
        part = decoded[top : max(top + 1, round(y2 * down)), left : max(left + 1, round(x2 * across))]
        return resize(part, max(1, round((x2 - x1) * scale)), max(1, round((y2 - y1) * scale)))

    @property
    def decoded_scale(self) -> float:
        """The largest scale that needs no decoding beyond what has been done, or what any first crop would do."""
        return 1 / min(self._decoded, default=self._most_reduction)

    @property
    def peak_bytes(self) -> int:
        """About the most memory that decoding can take: turning a JPEG copies it once, and Pillow makes more copies."""
        return self.width * self.height * (6 if self._plain_jpeg else 11)

    def _decode(self, reduction: int) -> np.ndarray:
        assert isinstance(self._source, Path)
        with opened(self._source) as image:
            if image.format not in ("JPEG", "MPO"):
                return _upright(_rgb(image), self._orientation)
            content, size = self._source.read_bytes(), (-(-image.width // reduction), -(-image.height // reduction))
            try:
                if self._plain_jpeg:
                    return _upright(decode_jpeg(content, size), self._orientation)
                decode_jpeg(content, (1, 1), "CMYK")  # Pillow would fill damage with grey and say nothing
                content = mended(content)
            except DamagedJpegError:
                raise
            except ValueError:
                pass  # a rare kind, which Pillow may know
            other = Image.open(io.BytesIO(content))
            other.draft("RGB", (image.width // reduction, image.height // reduction))
            return _upright(_rgb(other), self._orientation)


def _reduction(at_most: float) -> int:
    return next((factor for factor in (8, 4, 2) if factor <= at_most), 1)


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    transpose, flip = _UPRIGHT.get(orientation, (False, None))
    if transpose:
        pixels = cv2.transpose(pixels)
    return pixels if flip is None else cv2.flip(pixels, flip)


def _rgb(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
