import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from insulator.cli.main import main
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.datasets.synthetic import write_scenes
from insulator.engine.loading import load_trained
from insulator.inspection import inspect
from insulator.models.network import as_module
from insulator.viewers import compare, predict
from insulator.viewers.batches import write_batches
from insulator.viewers.heat import HeatViewer

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
EXPORT, PHOTO = TESTS / "released" / "best.onnx", TESTS / "released" / "synthetic.jpg"


@pytest.fixture
def card(tmp_path):
    for name in ("a/1.jpg", "b/1.jpg"):
        (tmp_path / "card" / name).parent.mkdir(parents=True)
        shutil.copy(PHOTO, tmp_path / "card" / name)
    (tmp_path / "card" / "cut.jpg").write_bytes(PHOTO.read_bytes()[:1500])
    return tmp_path / "card"


@pytest.fixture(scope="module")
def shipped():
    return load_trained(None, "insulator_rt")


def run(*arguments):
    return main(list(map(str, arguments)))


def test_predict_writes_what_inspect_does_and_names_what_it_skips(card, tmp_path, capsys):
    inspect([card], out=tmp_path / "report", model=EXPORT, score=0.001)
    (card / "film.mp4").write_bytes(b"")
    for _ in range(2):  # the second run meets the first one's pictures among the photos
        assert run("predict", EXPORT, card, "--out", card / "out", "--score", 0.001) == 3
        assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()] == [
            "skipped cut.jpg",
            "skipped film.mp4",
        ]
    ours, theirs = (json.loads((out / "detections.json").read_bytes()) for out in (card / "out", tmp_path / "report"))
    assert ours and ours == theirs == predict(EXPORT, card, score=0.001).detections
    assert {path.relative_to(card / "out").as_posix() for path in (card / "out").rglob("*.jpg")} == {
        "a/1.jpg.found.jpg",
        "b/1.jpg.found.jpg",
    }
    with pytest.raises(InsulatorError, match="holds an inspection"):
        predict(EXPORT, card, tmp_path / "report")


def test_no_picture_takes_the_place_of_a_photo(card):
    theirs = shutil.copy(PHOTO, card / "a" / "1.jpg.found.jpg")
    with pytest.raises(InsulatorError, match="was not drawn by Insulator"):
        predict(EXPORT, card / "a" / "1.jpg", card / "a")
    with pytest.raises(InsulatorError, match="was not drawn by Insulator"):
        compare({"one": EXPORT}, card / "b", theirs)
    assert theirs.read_bytes() == PHOTO.read_bytes()


def test_a_checkpoint_and_an_export_stand_side_by_side(card, tmp_path):
    old = [f"old={EXPORT.with_suffix('.pth')}", "--config", f"old={EXPORT.with_name('config.py')}"]
    assert run("view", "compare", EXPORT, *old, "--photos", card, "--out", tmp_path / "both.jpg") == 3
    width, height = Photo(PHOTO).size
    assert Image.open(tmp_path / "both.jpg").size == (2 * 800 + 4, 2 * (26 + round(800 * height / width)))


def test_grad_cam_is_hottest_on_what_is_found(shipped):
    pixels = np.full((256, 640, 3), 114, np.uint8)
    pixels[:192, :256] = np.asarray(Image.open(PHOTO).resize((256, 192)))
    boxes, scores = as_module(shipped.model)(torch.from_numpy(pixels[None]))[:2]
    found = boxes[0, scores[0, :, 0] >= shipped.spec.thresholds["insulator"]].tolist()
    heat, best = HeatViewer(shipped).grad_cam(pixels, 0, by_cell=True)
    row, column = divmod(int(heat.argmax()), 640)
    assert best == pytest.approx(scores[0, :, 0].max().item(), abs=1e-4)
    assert any(left < column < right and top < row < bottom for left, top, right, bottom in found)
    assert heat[:, 480:].max() == 0


def test_grad_cam_by_its_definition(shipped):
    pixels, kept = np.array(Image.open(PHOTO).resize((128, 96))), []
    with shipped.model.backbone.features.conv_stem.register_forward_hook(lambda *call: kept.append(call[2])):
        scores = as_module(shipped.model)(torch.from_numpy(pixels[None]).float().requires_grad_())[1][0, :, 0]
    least = min(shipped.spec.thresholds["insulator"], scores.max())
    [gradient] = torch.autograd.grad(scores[scores >= least].sum(), kept)
    expected = torch.einsum("c,chw->hw", gradient[0].mean((1, 2)), kept[0][0]).relu()
    heat, _ = HeatViewer(shipped, ["backbone.features.conv_stem"]).grad_cam(pixels, 0)
    assert heat.mean() == pytest.approx(expected.mean().item(), rel=1e-3) and heat.any()


def test_heat_pictures_have_a_column_for_each_class_or_map(card, tmp_path):
    common = ["insulator_rt", card / "a", "--preset", "fast", "--out", tmp_path]
    assert run("view", "cam", *common) == run("view", "features", *common, "--layer", "backbone") == 0
    cam, features = (Image.open(tmp_path / f"1.jpg.{kind}.jpg") for kind in ("cam", "features"))
    assert (cam.width + 4) / (features.width + 4) == pytest.approx((1 + 2) / (1 + 4))


@pytest.mark.parametrize(
    ("layer", "classes", "message"),
    [
        ("nek", (), "no layer 'nek'; it has neck"),
        ("neck.top_down", (), "gives no feature map"),
        ("bbox_head.strings", (), "do not depend on bbox_head.strings"),
        ("neck", ["rust"], "no class 'rust'"),
    ],
)
def test_a_wrong_layer_or_class_gets_one_line(shipped, tmp_path, layer, classes, message):
    with pytest.raises(InsulatorError, match=message):
        HeatViewer(shipped, [layer], "fast").write_grad_cams(PHOTO, tmp_path, classes)


PIPELINE = [
    dict(type="LoadImageFromFile"),
    dict(type="LoadAnnotations", with_bbox=True),
    dict(type="mmdet.Resize", scale=(128, 128), keep_ratio=False),
    dict(type="mmdet.PackDetInputs"),
]


@pytest.mark.parametrize(
    "settings", [{"augment.hue": 0}, {"train_pipeline": PIPELINE}, {"model.data_preprocessor.bgr_to_rgb": False}]
)
def test_batches_are_drawn_in_their_own_colours_with_their_boxes(tmp_path, settings):
    data = write_scenes(tmp_path / "data", counts={"train": 3, "val": 1}, size=(128, 96))
    for path in data.rglob("*.jpg"):  # the noise keeps them from being copies of each other
        noise = np.random.default_rng(list(path.read_bytes()[-20:])).integers(40, size=(96, 128, 1))
        Image.fromarray(np.uint8(noise + np.array((20, 160, 90)))).save(path)
    overrides = {"data_root": str(data), "image_size": 128, "batch_size": 2, **settings}
    paths = write_batches(load_config(TESTS / "engine" / "tiny.py", overrides), tmp_path / "out", batches=3)
    assert len(paths) == 3  # more than an epoch has
    red, green, blue = np.asarray(Image.open(paths[2]), int)[26:].transpose(2, 0, 1)
    assert ((green > blue + 10) & (blue > red + 10)).mean() > 0.3
    assert ((blue > 230) & (red < 40)).any()  # the colour of a string's box
