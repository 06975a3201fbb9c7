import numpy as np
import pytest
import torch

from insulator import apis
from insulator.config.locate import find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.datasets.synthetic import write_scenes
from insulator.engine.checkpoint import read_checkpoint, thresholds_in
from insulator.inspection import inspect, load_flight
from insulator.inspection.reports import lessons_of
from insulator.learn import learn
from insulator.review import Changes, Edit, Log, Origin
from insulator.review.lessons import Errors, choose_lessons, judge


def confirm(flight, checked=()):
    """Confirm every finding, and check the photos that are named."""
    edits = [
        Edit(f.id, "Ada", "", f.shot.key, f.shot.file, f.box.origin, Changes("confirmed")) for f in flight.findings
    ]
    shots = (shot for shot in flight.shots if shot.file in checked)
    Log(flight.folder).add(edits + [Edit(s.key, "Ada", "", s.key, s.file, set=Changes(checked=True)) for s in shots])
    return load_flight(flight.folder)


def test_no_tower_is_on_both_sides_even_across_flights(flight, tmp_path, model, take):
    for tower in range(3):
        take(tmp_path / f"later/{tower}.jpg", at=(47 + tower / 1000, 8.0001), broken=0.9)
    later = confirm(inspect(tmp_path / "later", tmp_path / "second", model=model))
    splits = choose_lessons(lessons_of([confirm(flight, ["101MEDIA/D.JPG"]), later])).splits
    train, test = ({round(each.tower.latitude, 3) for each in splits[name]} for name in ("train", "test"))
    assert train and test and not train & test
    assert train | test == {47, 47.001, 47.002, 47.003}  # the checked photo is there, and the unchecked one is not


def test_an_unreviewed_flight_is_refused(flight):
    with pytest.raises(InsulatorError, match="confirmed defects on two towers"):
        choose_lessons(lessons_of([flight]))


@pytest.mark.parametrize(
    ("missed", "false", "words"),
    [
        ([0] * 6, [1] * 6, "is better"),
        ([0, 0, 0, 0, 1, 1], [1] * 6, "not shown to be better"),  # four heads in four tosses is 1 in 16
        ([1] * 6, [1] * 6, "no fewer errors"),
        ([2, 1, 1, 1, 1, 1], [0] * 6, "misses more defects"),
    ],
)
def test_the_verdict_on_a_new_model(missed, false, words):
    is_better, text = judge(Errors(np.ones(6), np.ones(6)), Errors(np.array(missed), np.array(false)))
    assert (is_better, words in text) == (words == "is better", True)


def test_learning_keeps_the_classes_thresholds_and_backbone_of_the_shipped_model(model, tmp_path, monkeypatch):
    def export(checkpoint, precisions, whole=apis.export, **options):
        if precisions == ["int8"]:  # it takes a minute, and has tests of its own
            raise InsulatorError("it drifts")
        return whole(checkpoint, precisions=precisions, **options | {"views": 2})

    monkeypatch.setattr(apis, "export", export)
    scenes = write_scenes(tmp_path / "scenes", counts={"train": 5}, size=(192, 128))
    flight, lines = inspect(scenes, tmp_path / "report", model=model, score=1), []
    drawn = Origin("broken", (40, 40, 70, 70))
    Log(flight.folder).add(Edit(s.key, "Ada", "", s.key, s.file, drawn, Changes("confirmed")) for s in flight.shots)
    learned = learn([flight.folder], tmp_path / "learned", steps=1, log=lines.append)
    old, new = read_checkpoint(find_checkpoint("insulator_rt")), read_checkpoint(learned.checkpoint)
    assert thresholds_in(new["meta"]) == thresholds_in(old["meta"])
    same = {
        name: torch.equal(weight.to(new["state_dict"][name]), new["state_dict"][name])
        for name, weight in old["state_dict"].items()
    }
    assert same["backbone.features.conv_stem.weight"] and not same["neck.fold.conv.weight"]
    assert (learned.is_better, learned.model.name) == (False, "model.onnx")
    assert "Keep the old one" in lines[-1]
