import io
import struct

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from insulator.core.photo import Photo, UnreadablePhotoError


def scene(width=96, height=64):
    coarse = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)


def jpeg(pixels):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=95)
    return stream.getvalue()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_upright(tmp_path, suffix, orientation):
    stored = Image.fromarray(scene())
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    stored.save(path := tmp_path / f"photo{suffix}", exif=stored.getexif(), quality=100)
    upright = np.asarray(ImageOps.exif_transpose(stored), int)
    photo = Photo(path)
    assert (photo.height, photo.width) == upright.shape[:2]
    assert np.abs(photo.pixels() - upright).mean() < 3


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "a.jpg"), ("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("RGBA", "a.png"), ("LA", "a.png")]
)
def test_colour_modes_become_rgb(tmp_path, mode, name):
    image = Image.fromarray(scene()).convert(mode)
    image.save(tmp_path / name, quality=100)
    assert np.abs(Photo(tmp_path / name).pixels() - np.asarray(image.convert("RGB"), int)).mean() < 2


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("grey", [True, False])
def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path, name, grey):
    pixels = scene()[..., [0, 0, 0]] if grey else scene()
    deep = pixels.astype(np.uint16) * 257
    cv2.imwrite(str(tmp_path / name), deep[..., 0] if grey else deep[..., ::-1])
    assert np.array_equal(Photo(tmp_path / name).pixels(), pixels)


def test_a_crop_of_48_megapixels_does_not_depend_on_earlier_crops(tmp_path):
    (path := tmp_path / "large.jpg").write_bytes(jpeg(scene(8000, 6000)))
    region, used = (4000, 3000, 4800, 3400), Photo(path)
    detail = used.crop(region, 0.5)
    assert used.decoded_scale == 0.5
    assert np.array_equal(used.crop(region, 0.1), Photo(path).crop(region, 0.1))
    assert np.abs(detail.astype(int) - scene(4000, 3000)[1500:1700, 2000:2400]).mean() < 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data[: len(data) // 2] + b"\xff\xd9", "truncated"),
        (lambda data: data[: len(data) // 2].ljust(len(data), b"\0"), "truncated"),
        (lambda data: b"", "empty file"),
        (lambda data: b"notes", "not an image"),
    ],
)
def test_damage_is_named(tmp_path, spoil, cause):
    (path := tmp_path / "a.jpg").write_bytes(spoil(jpeg(scene(640, 480))))
    with pytest.raises(UnreadablePhotoError, match=cause):
        Photo(path).pixels()


def test_padding_between_segments_is_no_damage(tmp_path):
    data = jpeg(scene())
    (tmp_path / "clean.jpg").write_bytes(data)
    (tmp_path / "padded.jpg").write_bytes(data.replace(b"\xff\xda", b"\0\0\0\xff\xda", 1))
    assert np.array_equal(Photo(tmp_path / "padded.jpg").pixels(), Photo(tmp_path / "clean.jpg").pixels())


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    header = jpeg(scene()).replace(struct.pack(">HH", 64, 96), struct.pack(">HH", side, side), 1)
    (path := tmp_path / "huge.jpg").write_bytes(header)
    with pytest.raises(UnreadablePhotoError, match="limit of 120,000,000 pixels"):
        Photo(path)
