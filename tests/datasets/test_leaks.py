import os
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from insulator.core.photo import Photo
from insulator.datasets.check import leaks
from insulator.datasets.fog import add_fog
from insulator.datasets.leaks import survey
from insulator.datasets.leaks.copies import group_copies, thumbnail
from insulator.datasets.load import load_dataset
from insulator.datasets.read import read
from insulator.datasets.synthetic import EASY, render


def scenes(count):
    """Over mottled ground, because a rendered scene with no backdrop is nearly blank, as real photos are not."""

    def mottle(seed):
        return cv2.resize(np.random.default_rng(seed).integers(0, 200, (9, 12, 3), np.uint8), (320, 240))

    return [
        cv2.addWeighted(render([seed], (320, 240), EASY).pixels, 0.3, mottle(seed), 0.6, 0) for seed in range(count)
    ]


def groups(photos):
    return group_copies(np.array([thumbnail(Photo(np.ascontiguousarray(pixels))) for pixels in photos])).tolist()


def twin(pixels, index):
    """Turned, rescaled, brightened, fogged and recompressed, all at once."""
    rng = np.random.default_rng(index)
    pixels = np.rot90(pixels[:, ::-1] if index & 4 else pixels, index & 3)
    pixels = cv2.resize(pixels, None, fx=rng.uniform(0.4, 1.4), fy=rng.uniform(0.4, 1.4))
    pixels = add_fog((pixels * rng.uniform(0.6, 1.4)).clip(0, 255).astype(np.uint8), rng)
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], cv2.IMREAD_COLOR)


def test_each_twin_joins_its_own_photo(monkeypatch):
    monkeypatch.setattr("insulator.datasets.leaks.copies._BLOCK", 7)
    photos = scenes(24)
    assert groups(photos + [twin(pixels, index) for index, pixels in enumerate(photos)]) == [*range(24)] * 2


def test_many_copies_form_one_group():
    (photo,) = scenes(1)
    assert set(groups([twin(photo, index) for index in range(100)])) == {0}


def test_shared_black_bars_make_no_copies():
    assert groups([np.pad(pixels, ((90, 90), (0, 0), (0, 0))) for pixels in scenes(20)]) == [*range(20)]


def test_one_cut_out_on_other_backgrounds_makes_no_copies():
    *backgrounds, donor = scenes(21)
    for pixels in backgrounds:
        pixels[100:140, 60:260] = donor[100:140, 60:260]
    assert groups(backgrounds) == [*range(20)]


def test_blank_photos_are_copies_only_if_equal():
    assert groups([np.full((9, 9, 3), grey, np.uint8) for grey in (0, 200, 0)]) == [0, 1, 0]


def test_only_changed_photos_are_opened_again(build, monkeypatch):
    build.yolo("train/a")
    build.yolo("val/b")
    assert leaks(read(build.root)) == []
    opened = []
    monkeypatch.setattr(survey, "Photo", lambda path: opened.append(path) or Photo(path))
    assert (leaks(read(build.root)), opened) == ([], [])
    first, second = build.path("images/train/a.jpg"), build.path("images/val/b.jpg")
    before = second.stat()
    Image.open(first).transpose(Image.Transpose.ROTATE_90).save(second)
    os.utime(second, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (leaks(read(build.root)), opened) == ([(first, second)], [second])


def test_the_cache_may_be_raced_damaged_or_unwritable(build, cache):
    build.yolo("train/a")
    files = set(build.root.rglob("*"))
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: build.boxes(), range(8))
    assert others == [first] * 7
    (stored,) = cache.glob("photos/*")
    stored.write_bytes(stored.read_bytes()[:100])
    assert build.boxes() == first
    stored.unlink()
    stored.parent.rmdir()
    stored.parent.write_text("in the way")
    assert build.boxes() == first
    assert set(build.root.rglob("*")) == files


def test_every_published_validation_file_has_its_twin(shared):
    pairs = leaks(read(shared / "data/samples/supervisely"))
    assert len({val for _, val in pairs}) == 12
    assert all(train.stem.rstrip("hvd") == val.stem.rstrip("hvd") for train, val in pairs)


def test_twins_of_real_photos(shared):
    photos = [Photo(path).pixels() for path in sorted(shared.glob("data/idid/images/train/*"))[::2]]
    found = groups(photos + [twin(pixels, index) for index, pixels in enumerate(photos)])
    assert found[:120] == [*range(120)]
    assert np.mean(np.equal(found[120:], found[:120])) >= 0.95


@pytest.mark.parametrize("names", [["idid"], ["idid", "cplid"]])
def test_the_benchmarks_come_out_whole(shared, names):
    dataset = load_dataset([shared / "data" / name for name in names])
    assert (dataset.notes, dataset.leaky) == ((), False)
    for split, records in dataset.splits.items():
        files = {path for name in names for path in shared.glob(f"data/{name}/images/{split}/*")}
        assert {record.path for record in records} == files
