from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from insulator.datasets.record import Record
from insulator.evaluation.matching import match
from insulator.evaluation.metrics import average_precision, precision_curve, weighted_ap
from insulator.evaluation.thresholds import DEFAULT_THRESHOLD, choose_thresholds
from insulator.inference.boxes import Detections

CLASSES = ("a", "b", "c")


def crowded_photos(seed, most, decimals=2):
    """Whole-pixel boxes and rounded scores, so that overlaps and scores tie."""
    rng = np.random.default_rng(seed)
    records, found = [], []
    for index in range(rng.integers(1, 6)):
        corners = rng.integers(0, 12, (8, 2))
        boxes = np.float32(np.hstack([corners, corners + rng.integers(10, 20, (8, 2))]))
        labels = rng.choice(3, 8, p=(0.7, 0.25, 0.05))
        count = rng.integers(0 if index else 1, 9)
        records.append(Record(Path(f"{index}.jpg"), 40, 40, boxes[:count], labels[:count]))
        near = rng.integers(0, 8, rng.integers(0 if index else 1, most))
        moved = boxes[near] + np.float32(rng.integers(-3, 4, (len(near), 4)))
        found.append(Detections(moved, np.float32(rng.random(len(near)).round(decimals)), labels[near]))
    return records, found


def coco_precision(records, found):
    def rows(photo, each):
        for (x1, y1, x2, y2), label in zip(each.boxes.tolist(), each.labels.tolist(), strict=True):
            yield dict(image_id=photo, category_id=label, bbox=[x1, y1, x2 - x1, y2 - y1], area=1, iscrowd=0)

    labelled = [row for photo, record in enumerate(records) for row in rows(photo, record)]
    detected = [
        {**row, "score": score}
        for photo, each in enumerate(found)
        for row, score in zip(rows(photo, each), each.scores.tolist(), strict=True)
    ]
    truth = COCO()
    truth.dataset = dict(
        info={},
        images=[dict(id=photo) for photo in range(len(records))],
        annotations=[{**row, "id": index + 1} for index, row in enumerate(labelled)],
        categories=[dict(id=label) for label in range(len(CLASSES))],
    )
    truth.createIndex()
    run = COCOeval(truth, truth.loadRes(detected), "bbox")
    run.evaluate()
    run.accumulate()
    return 100 * run.eval["precision"][:, :, :, 0, -1]  # (overlap, recall, class), negative for an absent class


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([3, 20, 300]))
def test_equals_pycocotools(seed, most):
    records, found = crowded_photos(seed, most)
    precision = coco_precision(records, found)
    present = np.flatnonzero(precision[0, 0] >= 0)
    expected = {"mAP50": precision[0][:, present].mean(), "mAP50-95": precision[..., present].mean()}
    for label in present:
        expected[f"AP50 {CLASSES[label]}"] = precision[0, :, label].mean()
        expected[f"AP50-95 {CLASSES[label]}"] = precision[..., label].mean()
        assert precision_curve(match(records, found, CLASSES)[CLASSES[label]]) == pytest.approx(precision[0, :, label])
    assert average_precision(records, found, CLASSES) == pytest.approx(expected, abs=1e-6)


@given(st.integers(0, 10**6))
def test_weighting_a_photo_equals_repeating_it(seed):
    records, found = crowded_photos(seed, 20, decimals=7)
    drawn = np.random.default_rng(seed).integers(0, len(records), len(records))
    weighted = weighted_ap(match(records, found, CLASSES), np.bincount(drawn, minlength=len(records))[None])
    repeated = average_precision([records[index] for index in drawn], [found[index] for index in drawn], CLASSES)
    assert {name: ap[0] for name, ap in weighted.items() if np.isfinite(ap[0])} == pytest.approx(repeated)


def test_no_detections_score_zero_and_absent_classes_are_left_out(photos):
    scores = average_precision(*photos(([(1, 0, 0)], [])), CLASSES)
    assert scores == {"mAP50": 0, "mAP50-95": 0, "AP50 b": 0, "AP50-95 b": 0}


def test_photos_without_labels_score_zero(photos):
    assert average_precision(*photos(([], [(0, 0, 0, 0.9)])), CLASSES) == {"mAP50": 0, "mAP50-95": 0}
    assert average_precision([], [], CLASSES) == {"mAP50": 0, "mAP50-95": 0}


@pytest.mark.parametrize(("wrong", "right"), [(0.2, 0.8), (0.7, 0.9), (0.003, 0.01)])
def test_threshold_lies_well_inside_the_gap_between_wrong_and_right(photos, wrong, right):
    chosen = choose_thresholds(*photos(([(0, 0, 0)], [(0, 0, 0, right), (0, 50, 50, wrong)])), CLASSES)
    assert wrong + (right - wrong) / 4 < chosen["a"] < right - (right - wrong) / 4
    assert chosen["b"] == DEFAULT_THRESHOLD


def test_threshold_passes_over_a_narrow_peak(photos):
    """F1 is 0.8 from 0.303 to 0.8, 1 only from 0.297 to 0.303, and 0.5 below that."""
    detected = [(0, 0, 0, 0.8), (0, 20, 0, 0.8), (0, 40, 0, 0.303), *[(0, 90, 90, 0.297)] * 6]
    chosen = choose_thresholds(*photos(([(0, 0, 0), (0, 20, 0), (0, 40, 0)], detected)), CLASSES)
    assert 0.35 < chosen["a"] < 0.8
