"""Photos in, boxes out. Validation, testing and inspection all detect through this one class."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.inference.boxes import UNEXAMINED, Corners, Detections, Place
from insulator.inference.places import Placer
from insulator.inference.search import Eye, Network, Search
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Crops, Examiner, MapLook

__all__ = ["SCORING_THRESHOLD", "Detector", "Finding", "Network"]

SCORING_THRESHOLD = 0.001  # low enough that AP sees the whole precision-recall curve


class Finding(NamedTuple):
    label: str
    score: float
    box: Corners
    unexamined: str | None = None  # of a string: why finding no defect on it means nothing
    place: Place | None = None  # of a defect that lies on a string
    features: bytes = b""  # what an examiner saw of a defect, as float16


class Detector:
    """Keeps no state between calls, so threads may share it if they may share its networks."""

    files: Sequence[Path] = ()  # that hold its weights

    def __init__(self, network: Network, spec: ModelSpec, examiner: Network | None = None) -> None:
        if spec.stage(Examiner) and examiner is None:
            raise InsulatorError("the stage Examiner needs a model that has one, as insulator_rt_examiner trains")
        self.network, self.spec, self.examiner = network, spec, examiner

    def __call__(self, photos: Sequence[Photo], min_score: float = SCORING_THRESHOLD) -> list[Detections]:
        """For each photo, its detections with the best first."""
        found = (search.found for search in self.search(photos, min_score))
        return [each[each.scores >= min_score][: self.spec.max_boxes] for each in found]

    def search(self, photos: Sequence[Photo], min_score: float | np.ndarray = SCORING_THRESHOLD) -> list[Search]:
        """All that the stages have learned of each photo. `min_score` may be one for each class."""
        eye = self._eye(min_score)
        searches = eye.look_at_whole(photos, self.spec.first_size)
        for stage in self.spec.stages if self.spec.string_label >= 0 else ():
            searches = [stage(search, eye) for search in searches]
        return searches

    def findings(self, photo: Photo, thresholds: Mapping[str, float]) -> list[Finding]:
        """The detections that reach their class's threshold, the best first, and each defect's place on its string."""
        least = np.array([thresholds[name] for name in self.spec.classes], np.float32)
        (search,) = self.search([photo], least)
        found = search.found[search.found.scores >= least[search.found.labels]][: self.spec.max_boxes]
        opinions = {(opinion.label, *opinion.box): opinion for opinion in search.opinions}
        placer, findings = Placer(search, self._eye(1)), []
        for box, score, label, why in zip(found.boxes, found.scores, found.labels, found.unexamined, strict=True):
            opinion = opinions.get((label, *box))
            gap, features = (opinion.gap, opinion.features.astype(np.float16).tobytes()) if opinion else (None, b"")
            place = None if label == self.spec.string_label else placer(box, gap)
            findings.append(
                Finding(self.spec.classes[label], float(score), tuple(box.tolist()), UNEXAMINED[why], place, features)
            )
        return findings

    def digest(self) -> str:
        """Equal digests give equal answers: it covers the weights, the description and the code that detects."""
        package = Path(__file__).parents[1]
        code = sorted([*package.glob("inference/**/*.py"), package / "core" / "photo.py"])
        digest = hashlib.sha256(json.dumps(self.spec.to_dict(), sort_keys=True).encode())
        for file in (*self.files, *code):
            digest.update(file.read_bytes())
        return digest.hexdigest()

    def _eye(self, min_score: float | np.ndarray) -> Eye:
        # Stages let weak boxes vote, so a `min_score` above theirs changes no score.
        reader = self.spec.stage(MapLook)
        voter = reader or self.spec.stage(Crops)
        weakest = min(float(np.min(min_score)), voter.weakest if voter else 1)
        return Eye(self.network, self.spec, weakest, reader, self.examiner, min_score)
