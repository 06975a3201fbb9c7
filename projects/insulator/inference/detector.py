"""Photos in, boxes out. Validation, testing and inspection all detect through this one class."""

from collections.abc import Sequence

from insulator.core.photo import Photo
from insulator.inference.boxes import Detections
from insulator.inference.first_pass import glance, look_closer
from insulator.inference.judging import fit_strings, judge_glance, judge_strings, one_for_each
from insulator.inference.search import WEAKEST_VOTE, Eye, Network, Search, Stage
from insulator.inference.second_pass import look_again
from insulator.inference.spec import ModelSpec
from insulator.inference.strips import examine_strips

__all__ = ["SCORING_THRESHOLD", "Detector", "Network", "stages_of"]

SCORING_THRESHOLD = 0.001  # low enough that AP sees the whole precision-recall curve


def stages_of(spec: ModelSpec) -> list[Stage]:
    """What follows the first look at the whole photo."""
    if spec.string_label < 0:
        return []
    if spec.second_pass is None:
        return [judge_glance, one_for_each] if spec.strips else []
    return [look_closer, examine_strips, judge_strings, fit_strings, one_for_each] if spec.strips else [look_again]


class Detector:
    """Keeps no state between calls, so threads may share it if they may share `network`."""

    def __init__(self, network: Network, spec: ModelSpec) -> None:
        self.network, self.spec, self.stages = network, spec, stages_of(spec)

    def __call__(self, photos: Sequence[Photo], min_score: float = SCORING_THRESHOLD) -> list[Detections]:
        """For each photo, its detections with the best first."""
        found = (search.found for search in self.search(photos, min_score))
        return [each[each.scores >= min_score][: self.spec.max_boxes] for each in found]

    def search(self, photos: Sequence[Photo], min_score: float = SCORING_THRESHOLD) -> list[Search]:
        """All that the stages have learned of each photo."""
        # Stages let weak boxes vote, so a `min_score` above theirs changes no score.
        weakest = WEAKEST_VOTE if self.spec.strips else SCORING_THRESHOLD if self.stages else min_score
        eye = Eye(self.network, self.spec, min(min_score, weakest))
        searches = glance(photos, eye)
        for stage in self.stages:
            searches = [stage(search, eye) for search in searches]
        return searches
