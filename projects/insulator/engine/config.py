"""A documented name of `insulator.config.load`."""

from insulator.config.load import load_config

__all__ = ["load_config"]
