"""Start from a checkpoint that was trained on other classes, keeping those whose names match."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from insulator.core.errors import InsulatorError
from insulator.engine.checkpoint import load_weights, read_checkpoint
from insulator.engine.earlier import with_added_layers
from insulator.models.heads.padded import PaddedHead


def transfer(model: Any, classes: Sequence[str], path: Path) -> list[str]:
    """Returns the classes that were kept. The others start from `model`'s own initial weights."""
    checkpoint = read_checkpoint(path)
    weights, known = checkpoint["state_dict"], list(checkpoint["meta"]["classes"])
    kept = [name for name in classes if name in known]
    if known != list(classes):
        head = getattr(model, "bbox_head", None)
        if not isinstance(head, PaddedHead):
            raise InsulatorError(f"{path} knows {', '.join(known)}, and this kind of model cannot change its classes")
        layers, shared = head.class_layers()
        of_classes = {parameter for layer in layers for parameter in layer.parameters()}
        new, old = ([*range(shared), *(shared + names.index(name) for name in kept)] for names in (classes, known))
        for name, parameter in model.named_parameters():
            shape = (head.num_base_priors * (shared + len(known)), *parameter.shape[1:])
            if parameter in of_classes and name in weights and weights[name].shape == shape:
                source, weights[name] = weights[name].float(), parameter.detach().cpu().clone()
                by_anchor = (head.num_base_priors, -1)
                weights[name].unflatten(0, by_anchor)[:, new] = source.unflatten(0, by_anchor)[:, old]
    load_weights(model, with_added_layers(weights, model), path)
    return kept
