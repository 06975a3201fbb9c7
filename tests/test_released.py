"""What earlier releases stored still opens, and gives what it gave.

Commit 0107fdc wrote the files in `released/`: it trained `config.py` on its synthetic scenes, exported the
checkpoint, and inspected `synthetic.jpg` with `--score 0.05 --format csv`. `strips.int8.onnx` is the model that
commit abd213d shipped, and `strips.json` holds what that commit found with it in three rendered scenes.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from insulator.config.load import load_config
from insulator.core.photo import Photo
from insulator.engine.loading import build_model, load_trained
from insulator.engine.transfer import transfer
from insulator.inference.boxes import iou
from insulator.inference.exported import load_exported
from insulator.models.network import as_network

RELEASED = Path(__file__).with_name("released")


def earlier_model():
    return load_trained(load_config(RELEASED / "config.py"), RELEASED / "best.pth")


@pytest.mark.parametrize("kind", ["export", "checkpoint"])
def test_a_model_finds_what_it_found(kind):
    detector = load_exported(RELEASED / "best.onnx") if kind == "export" else earlier_model().detector()
    (found,) = detector([Photo(RELEASED / "synthetic.jpg")], 0.05)
    expected = json.loads((RELEASED / "detections.json").read_text())
    assert [detector.spec.classes[label] for label in found.labels] == [box["label"] for box in expected]
    np.testing.assert_allclose(found.boxes, [box["box"] for box in expected], atol=0.1)
    np.testing.assert_allclose(found.scores, [box["score"] for box in expected], atol=1e-3)


@pytest.mark.parametrize(("case", "expected"), json.loads((RELEASED / "strips.json").read_text()).items())
def test_an_export_that_cuts_strips_finds_what_it_found(case, expected):
    """Processors round INT8 differently, which moves a score by a few hundredths."""
    preset, photo = case.split()
    (found,) = load_exported(RELEASED / "strips.int8.onnx", preset, runtime="openvino")([Photo(RELEASED / photo)], 0.1)
    now, then = np.c_[found.boxes, found.scores, found.labels, found.unexamined], np.array(expected)
    for one, other in ((now, then), (then, now)):
        clear = one[one[:, 4] > 0.2]
        overlaps = iou(clear[:, :4], other[:, :4]) * (clear[:, 5:6] == other[:, 5])
        assert overlaps.max(1).min() > 0.85
        np.testing.assert_allclose(other[overlaps.argmax(1), 4:], clear[:, 4:], atol=0.06)


@pytest.mark.parametrize(("case", "expected"), json.loads((RELEASED / "descriptions.json").read_text()).items())
def test_an_earlier_export_keeps_the_numbers_that_it_ran_by(case, expected):
    """They were constants then. Whoever changes one's default must put the old value into `with_stages`."""
    name, preset = case.split()
    spec = load_exported(RELEASED / name, preset, runtime="openvino").spec
    assert json.loads(json.dumps(spec.to_dict())) == expected


def test_a_checkpoint_keeps_its_presets_and_thresholds():
    def plain(presets):
        return json.dumps({name: spec.to_dict() for name, spec in presets.items()}, sort_keys=True)

    assert plain(earlier_model().presets) == plain(load_exported(RELEASED / "best.onnx").presets)


def test_training_goes_on_from_a_checkpoint_with_nothing_lost():
    model = build_model(load_config(RELEASED / "config.py"), 2)
    model.init_weights()
    assert transfer(model, ["insulator", "broken"], RELEASED / "best.pth") == ["insulator", "broken"]
    pixels = Photo(RELEASED / "synthetic.jpg").pixels()[None, :224].copy()
    boxes, scores, _ = as_network(model.eval())(pixels)
    torch.testing.assert_close((boxes, scores), as_network(earlier_model().model)(pixels), atol=1e-3, rtol=1e-3)
