"""Start from another model's weights: all that fit, and the classes whose names match."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

from insulator.core.errors import InsulatorError
from insulator.engine.checkpoint import read_weights
from insulator.models.heads.padded import PaddedHead

_LEAST_SHARE = 0.02  # of the model's numbers; fewer fit by chance


def transfer(model: Any, classes: Sequence[str], path: Path, log: Callable[[str], None] = print) -> list[str]:
    """Returns the classes that were kept. All else that does not fit stays as `model` was initialised."""
    checkpoint = read_weights(path)
    weights, known = checkpoint["state_dict"], list(checkpoint["meta"]["classes"])
    kept = [name for name in classes if name in known]
    if known != list(classes):
        kept = _move_classes(model, weights, known, classes, kept)
        if (examiner := getattr(model, "examiner", None)) and kept == list(classes):
            weights |= examiner.for_classes(weights, "examiner.", [known.index(name) for name in classes], len(known))
    own = model.state_dict()
    fitting = {name: value for name, value in weights.items() if name in own and own[name].shape == value.shape}
    share = sum(value.numel() for value in fitting.values()) / sum(value.numel() for value in own.values())
    if share < _LEAST_SHARE:
        raise InsulatorError(f"{path} is not the config's model, nor a part of it: {share:.0%} of the weights fit")
    model.load_state_dict(fitting, strict=False)
    skipped = {
        "Started afresh, as it has them in another shape": [n for n in own if n in weights and n not in fitting],
        "Started afresh, as it lacks them": [name for name in own if name not in weights],
        "Not used, as the model lacks them": [name for name in weights if name not in own],
    }
    log(f"Starting from {path}, with {share:.1%} of the weights. Classes that it knows: {', '.join(kept) or 'none'}.")
    for reason, names in skipped.items():
        if names:
            log(f"{reason}: {', '.join(_modules(names, {*own, *weights}))}")
    return kept


def _move_classes(
    model: Any, weights: dict[str, Any], known: list[str], classes: Sequence[str], kept: list[str]
) -> list[str]:
    """Give the layers in `weights` that predict `known` the outputs of `classes`. Only our heads say which they are."""
    head, moved = getattr(model, "bbox_head", None), False
    if not isinstance(head, PaddedHead):
        return []
    layers, shared = head.class_layers()
    of_classes = {parameter for layer in layers for parameter in layer.parameters()}
    new, old = ([*range(shared), *(shared + names.index(name) for name in kept)] for names in (classes, known))
    for name, parameter in model.named_parameters():
        shape = (head.num_base_priors * (shared + len(known)), *parameter.shape[1:])
        if parameter in of_classes and name in weights and weights[name].shape == shape:
            source, weights[name], moved = weights[name].float(), parameter.detach().cpu().clone(), True
            by_anchor = (head.num_base_priors, -1)
            weights[name].unflatten(0, by_anchor)[:, new] = source.unflatten(0, by_anchor)[:, old]
    return kept if moved else []


def _modules(names: Sequence[str], every: set[str]) -> list[str]:
    """The largest modules that hold only `names`."""

    def paths(name: str) -> Iterable[str]:
        return accumulate(name.split("."), "{}.{}".format)

    mixed = {path for name in every - set(names) if "num_batches_tracked" not in name for path in paths(name)}
    return list(dict.fromkeys(next((path for path in paths(name) if path not in mixed), name) for name in names))
