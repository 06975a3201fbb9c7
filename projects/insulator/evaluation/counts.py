"""What a user sees at each class's threshold. A finding is correct if it overlaps a label of its class by IoU 0.5."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from insulator.datasets.record import Record
from insulator.evaluation.matching import OVERLAPS, Matches, match
from insulator.inference.boxes import Detections, iou
from insulator.inference.roles import Roles


class Share(NamedTuple):
    part: int
    whole: int

    @property
    def percent(self) -> float | None:
        return 100 * self.part / self.whole if self.whole else None


class DefectFigures(NamedTuple):
    caught: Share  # of the photos with a defect, those that get a correct defect finding
    correct: Share  # of the defect findings, those that are correct
    flagged: Share  # of the photos with no defect, those that get a defect finding


def findings(found: Detections, classes: Sequence[str], thresholds: Mapping[str, float]) -> Detections:
    return found[found.scores >= np.array([thresholds[name] for name in classes], np.float32)[found.labels]]


def precision_recall(matches: Matches, threshold: float) -> dict[str, float]:
    """In percent. With no findings, precision is 0."""
    correct = matches.above(threshold).correct[:, 0]
    hits, found, labelled = 100 * int(correct.sum()), len(correct), int(matches.truths.sum())
    return {"P": hits / max(found, 1), "R": hits / max(labelled, 1), "F1": 2 * hits / max(found + labelled, 1)}


def defect_figures(
    records: Sequence[Record],
    found: Sequence[Detections],
    classes: Sequence[str],
    thresholds: Mapping[str, float],
    *,
    string_class: str = "insulator",
    defects: Mapping[str, int] | None = None,
    unlabelled: Collection[str] = (),
) -> DefectFigures:
    """`defects` holds the defect classes, as in `ModelSpec`. Without it their names decide, so a damper is none.

    `unlabelled` are those of `classes` that the dataset does not label. Their findings cannot be judged one by one,
    but they do send an engineer to a healthy tower, so they count as flags.
    """
    damaged, caught, flagged = np.zeros((3, len(records)), bool)
    judged: list[bool] = []
    roles = Roles.of(classes, string_class, defects)
    for name, matches in match(records, [findings(each, classes, thresholds) for each in found], classes).items():
        if name in roles.defects:
            damaged |= matches.truths > 0
            caught[matches.photos[matches.correct[:, 0]]] = True
            flagged[matches.photos] = True
            judged += [] if name in unlabelled else matches.correct[:, 0].tolist()
    return DefectFigures(
        Share(int(caught.sum()), int(damaged.sum())),
        Share(sum(judged), len(judged)),
        Share(int(flagged[~damaged].sum()), int((~damaged).sum())),
    )


def confusion_matrix(
    records: Sequence[Record], found: Sequence[Detections], classes: Sequence[str], thresholds: Mapping[str, float]
) -> np.ndarray:
    """Counts by (labelled as, found as), with "nothing" last on both axes.

    Boxes of the same class are paired first, as for precision and recall, so that the diagonal agrees with them.
    """
    nothing = len(classes)
    counts = np.zeros((nothing + 1, nothing + 1), np.int64)
    for record, each in zip(records, found, strict=True):
        kept = findings(each, classes, thresholds)
        overlap = iou(record.boxes.astype(np.float64), kept.boxes.astype(np.float64))
        rows, columns = np.nonzero(overlap >= OVERLAPS[0])
        differ = record.labels[rows] != kept.labels[columns]
        found_as, paired = np.full(len(record.labels), nothing), np.zeros(len(kept), bool)
        for pair in np.lexsort((-rows, -overlap[rows, columns], columns, -kept.scores[columns], differ)):
            if found_as[rows[pair]] == nothing and not paired[columns[pair]]:
                found_as[rows[pair]], paired[columns[pair]] = kept.labels[columns[pair]], True
        np.add.at(counts, (record.labels, found_as), 1)
        np.add.at(counts[nothing], kept.labels[~paired], 1)
    return counts
