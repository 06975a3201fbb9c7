"""Exporting a trained detector."""

import copy
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import nn

from insulator.core.errors import InsulatorError
from insulator.datasets.record import Dataset
from insulator.deploy.writing import Export, export_network
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Examiner
from insulator.models.network import DenseNetwork, is_dense


def export(
    model: nn.Module, presets: Mapping[str, ModelSpec], dataset: Dataset, stem: Path, **options: Any
) -> list[Export]:
    """`export_network`, with its options, for a detector that a config built. `model` is left unchanged."""
    if not is_dense(model):
        raise InsulatorError("only Insulator-RT, the papers' models and the YOLO baselines can be exported")
    copied = copy.deepcopy(model).float().cpu().eval()
    examiner = getattr(copied, "examiner", None) if any(spec.stage(Examiner) for spec in presets.values()) else None
    return export_network(DenseNetwork(copied).eval(), presets, dataset, stem, examiner=examiner, **options)
