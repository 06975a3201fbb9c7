import json

import numpy as np
import pytest

from insulator.evaluation import metrics as ap
from insulator.evaluation.counts import confusion_matrix, defect_figures
from insulator.evaluation.scored import Scored

CLASSES = ("insulator", "broken", "flashover")
THRESHOLDS = {"insulator": 0.5, "broken": 0.3, "flashover": 0.5}


@pytest.fixture
def flight(photos):
    return photos(
        ([(0, 0, 0), (1, 20, 0)], [(0, 0, 0, 0.9), (1, 21, 0, 0.3), (1, 20, 0, 0.1)]),  # caught, at the threshold
        ([(1, 0, 0), (1, 40, 0)], [(2, 0, 0, 0.8), (1, 90, 0, 0.7)]),  # one taken for flashover, one missed
        ([(0, 0, 0)], [(0, 0, 0, 0.9), (0, 1, 0, 0.6), (1, 50, 0, 0.2)]),  # healthy, with a doubled string
        ([], [(2, 0, 0, 0.6)]),  # healthy but flagged
        ([], []),
    )


def test_precision_and_recall_by_hand(flight):
    metrics = Scored(*flight, CLASSES, THRESHOLDS).metrics
    expected = {"P insulator": 200 / 3, "R insulator": 100, "F1 insulator": 80, "P broken": 50, "R broken": 100 / 3}
    expected |= {"F1 broken": 40, "P": 175 / 3, "R": 200 / 3, "F1": 60}
    assert {key: metrics[key] for key in expected} == pytest.approx(expected)
    assert "P flashover" not in metrics


def test_defect_figures_by_hand(flight):
    assert defect_figures(*flight, CLASSES, THRESHOLDS) == ((1, 2), (1, 4), (1, 3))


def test_a_damper_is_no_defect_unless_the_model_says_so(flight):
    classes, thresholds = ("insulator", "broken", "damper"), THRESHOLDS | {"damper": 0.5}
    assert defect_figures(*flight, classes, thresholds) == ((1, 2), (1, 2), (0, 3))
    assert Scored(*flight, classes, thresholds).summary()["defect_classes"] == ["broken"]
    summary = Scored(*flight, classes, thresholds, defects={"damper": 1}).summary()
    assert summary["defect_classes"] == ["damper"]
    assert summary["defects"]["flagged"] == {"part": 2, "whole": 5, "percent": 40}


def test_findings_of_an_unlabelled_class_flag_photos_but_are_not_judged(flight):
    assert defect_figures(*flight, CLASSES, THRESHOLDS, unlabelled=["flashover"]) == ((1, 2), (1, 2), (1, 3))


def test_confusion_by_hand(flight):
    expected = [[2, 0, 0, 0], [0, 1, 1, 1], [0, 0, 0, 0], [1, 1, 1, 0]]
    assert confusion_matrix(*flight, CLASSES, THRESHOLDS).tolist() == expected


def test_confusion_prefers_the_right_class_to_a_better_box_of_another(photos):
    pair = photos(([(1, 0, 0)], [(2, 0, 0, 0.9), (1, 2, 0, 0.4)]))
    counts = confusion_matrix(*pair, CLASSES, THRESHOLDS)
    assert (counts[1, 1], counts[3, 2], counts.sum()) == (1, 1, 2)


def test_interval_is_the_binomial_one_when_ap_is_a_share_of_photos(photos):
    """Half of 100 photos are found, with no false alarm: AP is 50 ± 1.96 × 5, plus COCO's point at recall 0."""
    pair = photos(*[([(0, 0, 0)], [(0, 0, 0, 0.9)] * (index % 2)) for index in range(100)])
    assert Scored(*pair, CLASSES, THRESHOLDS).summary()["intervals"]["mAP50"] == pytest.approx((40.8, 60.2), abs=1.5)


def test_draws_repeat_however_the_work_is_divided(flight, monkeypatch):
    whole = Scored(*flight, CLASSES, THRESHOLDS).resampled
    monkeypatch.setattr(ap, "_ELEMENTS", 140)
    np.testing.assert_equal(Scored(*flight, CLASSES, THRESHOLDS).resampled, whole)


@pytest.mark.parametrize("photo", [([], []), ([(1, 0, 0)], []), ([], [(1, 0, 0, 0.9)])])
def test_summary_is_strict_json_with_nothing_found_or_labelled(photos, photo):
    summary = json.loads(json.dumps(Scored(*photos(photo), CLASSES, THRESHOLDS).summary(), allow_nan=False))
    assert (summary["metrics"]["mAP50"], summary["metrics"]["F1"], summary["intervals"]["mAP50"]) == (0, 0, [0, 0])
