"""From a config file and its flags to one complete MMEngine config, in one pass of functions that return values.

`load` reads the files into `layers`, combines them over what `library` keeps of an mmdet:: or mmyolo:: base, and checks
the result against `settings`. That needs no torch. `expand` then derives the rest, with `model` and `optimizer`.
"""

from insulator.config.load import load_config

__all__ = ["load_config"]
