"""How large a model's weights are."""

from torch import nn


def weights_mb(model: nn.Module) -> float:
    """The weights alone, so that the figure is the same for a checkpoint that also holds an optimiser."""
    return sum(tensor.nbytes for tensor in model.state_dict().values()) / 1e6
