import subprocess
import sys

import numpy as np
import pytest

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.datasets.synthetic import write_scenes
from insulator.inference.exported import load_exported
from insulator.inference.stages.examiner import adjusted
from insulator.inspection import inspect, load_flight
from insulator.inspection.reports import lessons_of
from insulator.inspection.rescoring import rescored
from insulator.learn import learn
from insulator.review import Changes, Edit, Log, Origin
from insulator.review.lessons import Errors, choose_lessons, fit_layer, judge

CLASSES = ("insulator", "broken", "flashover")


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
    splits = choose_lessons(lessons_of([confirm(flight, ["101MEDIA/D.JPG"]), later], CLASSES)[0]).splits
    train, test = ({round(each.tower.latitude, 3) for each in splits[name]} for name in ("train", "test"))
    assert train and test and not train & test
    assert train | test == {47, 47.001, 47.002, 47.003}  # the checked photo is there, and the unchecked one is not


def test_an_unreviewed_flight_is_refused(flight):
    with pytest.raises(InsulatorError, match="confirmed defects on two towers"):
        choose_lessons(lessons_of([flight], CLASSES)[0])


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


def test_a_layer_separates_what_the_scores_cannot():
    rng = np.random.default_rng(0)
    is_defect = rng.random(400) < 0.3
    features, scores = (
        5 + rng.normal(size=(400, 8)) + 4 * is_defect[:, None] * np.eye(8)[2],
        rng.uniform(0.25, 0.45, 400),
    )
    layer = fit_layer(features[:200], scores[:200], is_defect[:200], 0.35)
    after = np.array([adjusted(*each, layer) for each in zip(scores[200:], features[200:], strict=True)])
    assert np.mean((after > 0.35) == is_defect[200:]) > 0.9 > 0.65 > np.mean((scores > 0.35) == is_defect)


def test_verdicts_that_agree_with_clear_scores_change_little():
    features, scores = np.random.default_rng(0).normal(size=(40, 8)), np.repeat([0.05, 0.85], 20)
    layer = fit_layer(features, scores, scores > 0.5, 0.35)
    assert [adjusted(0.35, each, layer) for each in features] == pytest.approx([0.35] * 40, abs=0.01)


@pytest.mark.slow
def test_rejected_findings_sink_in_the_learned_model_which_needs_no_torch(tmp_path):
    scenes = write_scenes(tmp_path / "scenes", counts={"train": 12})
    flight = inspect(scenes, tmp_path / "report", formats=[])
    edits = [Edit(f.id, "Ada", "", f.shot.key, f.shot.file, f.box.origin, Changes("rejected")) for f in flight.findings]
    for shot in flight.shots:
        for label in ("broken", "nest"):
            drawn = Origin(label, (0, 0, 9, 9))
            edits.append(Edit(shot.key + label, "Ada", "", shot.key, shot.file, drawn, Changes("confirmed")))
    Log(flight.folder).add(edits)
    script = "import sys; from insulator.cli.main import main; main(sys.argv[1:]); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", script, "learn", flight.folder, "--out", tmp_path / "first"]
    assert "no class for nest" in subprocess.run(command, check=True, capture_output=True, text=True).stdout

    second = learn([flight.folder], tmp_path / "second", start=tmp_path / "first/model.int8.onnx", log=len).model
    photo, models = Photo(scenes / flight.findings[0].shot.file), ["default", tmp_path / "first" / second.name, second]
    scores = [max(each.score for each in load_exported(model).search([photo])[0].opinions) for model in models]
    assert scores[0] > scores[1] + 0.1 > scores[2] + 0.1


def test_verdicts_rescore_the_defects_that_look_alike(rusty, say):
    named = {each.sightings[0].shot.file[:-4]: each for each in rusty.defects}
    assert rescored(rusty) == {each.id: each.score for each in rusty.defects}
    say(rusty, named["rust0"], verdict="rejected")
    scores = rescored(say(rusty, named["gap0"], verdict="repaired"))
    assert scores[named["rust1"].id] < named["gap1"].score < scores[named["gap1"].id]


def test_a_finding_that_was_given_another_class_counts_against_its_first(rusty, say):
    named = {each.sightings[0].shot.file[:-4]: each for each in rusty.defects}
    say(rusty, named["rust0"], verdict="confirmed", label="flashover")
    scores = rescored(say(rusty, named["gap0"], verdict="confirmed"))
    assert scores[named["rust1"].id] < named["gap1"].score


def test_a_model_without_an_examiner_rescores_nothing(flight):
    assert rescored(confirm(flight)) == {}


@pytest.mark.slow
def test_a_report_keeps_the_shipped_examiners_features(tmp_path):
    inspect(write_scenes(tmp_path / "scenes", counts={"train": 4}), tmp_path / "report", formats=[])
    flight = load_flight(tmp_path / "report")
    assert {len(each.box.features) for each in flight.findings} == {2 * 384}
    assert rescored(flight).keys() == {each.id for each in flight.defects}


def test_a_model_without_an_examiner_is_told_how_to_train(flight):
    with pytest.raises(InsulatorError, match="insulator train insulator_rt_finetune"):
        learn([flight.folder], start="my-model/model.pth")
