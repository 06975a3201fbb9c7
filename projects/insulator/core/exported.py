"""A documented name of `insulator.inference.exported`."""

from insulator.inference.exported import load_exported

__all__ = ["load_exported"]
