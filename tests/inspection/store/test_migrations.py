"""What release 0.1 stored of an inspection opens whole.

Commit 0107fdc wrote `released/report`: it inspected `synthetic.jpg` with `best.onnx` and `--score 0.05`, and then
applied `released/verdicts.json`. `released/inspection.sqlite` is the same inspection before that review.
"""

import json
import shutil
from pathlib import Path

from insulator.inspection import inspect, review
from insulator.inspection.store import preview_name

RELEASED = Path(__file__).parents[2] / "released"


def test_an_inspection_takes_a_verdict_file(tmp_path, table):
    shutil.copy(RELEASED / "inspection.sqlite", tmp_path)
    flight = review(tmp_path, RELEASED / "verdicts.json", dataset=False)
    ((before,), (after,)) = table(RELEASED / "findings.csv"), table(tmp_path / "findings.csv")
    assert after.items() >= (before | {"verdict": "confirmed"}).items()
    assert flight.not_inspected == []
    detections = json.loads((tmp_path / "detections.json").read_text())
    assert detections[0].pop("verdict") == "confirmed"
    assert detections == json.loads((RELEASED / "detections.json").read_text())


def test_a_reviewed_report_keeps_its_pictures_and_its_verdict_through_another_model(tmp_path, model):
    out = shutil.copytree(RELEASED / "report", tmp_path / "report")
    (old_picture,) = (path.read_bytes() for path in out.glob("report_files/*/*"))
    (finding,) = review(out, dataset=False).findings
    assert (finding.verdict, (out / preview_name(finding.shot)).read_bytes()) == ("confirmed", old_picture)

    (tmp_path / "card").mkdir()
    photo = shutil.copy(RELEASED / "synthetic.jpg", tmp_path / "card")
    kept = [each.box for each in inspect(photo, out, model=model, score=0.99).findings if each.verdict]
    assert [(box.label, box.corners) for box in kept] == [(finding.box.label, finding.box.corners)]
