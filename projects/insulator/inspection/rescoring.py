"""What a flight's verdicts so far say of its other defects, by the layer that `insulator learn` fits."""

import numpy as np

from insulator.inference.stages.examiner import adjusted
from insulator.inspection.flight import Flight
from insulator.review.lessons import fit_layer


def rescored(flight: Flight) -> dict[str, float]:
    """By a defect's id, the best new score of its sightings. One that the last run's examiner did not see has none."""
    scores: dict[str, float] = {}
    for label, threshold in flight.settings.thresholds.items():
        # A lapsed box may have another model's features.
        seen = [f for f in flight.findings if f.box.features and not f.box.lapsed and f.box.origin.label == label]
        features = np.array([np.frombuffer(each.box.features, np.float16) for each in seen], np.float32)
        given = np.array([each.box.score for each in seen])
        judged = [at for at, each in enumerate(seen) if each.box.is_judged]
        is_real = np.array([each.verdict != "rejected" and each.box.label == label for each in seen])
        layer = fit_layer(features[judged], given[judged], is_real[judged], threshold) if judged else ()
        for each, score, own in zip(seen, given, features, strict=True):
            scores[each.defect] = max(scores.get(each.defect, 0), float(adjusted(score, own, layer)))
    return scores
