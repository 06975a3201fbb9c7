from pathlib import Path

import numpy as np
import pytest

from insulator.datasets.record import Record
from insulator.inference.boxes import Detections


@pytest.fixture(scope="session")
def photos():
    """Each photo is (labelled, detected): rows of (label, x, y) and (label, x, y, score), all 10 px squares."""

    def squares(rows):
        return np.float32([(x, y, x + 10, y + 10) for _, x, y, *_ in rows]).reshape(-1, 4)

    def make(*each):
        records = [
            Record(Path(f"{index}.jpg"), 200, 200, squares(rows), np.int64([row[0] for row in rows]))
            for index, (rows, _) in enumerate(each)
        ]
        found = [
            Detections(squares(rows), np.float32([row[3] for row in rows]), np.int64([row[0] for row in rows]))
            for _, rows in each
        ]
        return records, found

    return make
