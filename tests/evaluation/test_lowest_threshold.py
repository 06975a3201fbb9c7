from pathlib import Path

import numpy as np

from insulator.core.boxes import Detections
from insulator.datasets.record import Record
from insulator.evaluation.matching import match
from insulator.evaluation.thresholds import lowest_threshold


def test_the_threshold_goes_as_low_as_the_precision_allows():
    boxes = np.float32([[20 * k, 0, 20 * k + 10, 10] for k in range(6)])
    record = Record(Path("a.jpg"), 200, 20, boxes[[0, 2, 3]], np.zeros(3, np.int64))
    found = Detections(boxes, np.float32([0.9, 0.8, 0.7, 0.6, 0.5, 0.4]), np.zeros(6, np.int64))
    # Precision runs 1/1, 1/2, 2/3, 3/4, 3/5, 3/6.
    assert 0.5 < lowest_threshold(match([record], [found], ["broken"])["broken"], 0.7) <= 0.6
