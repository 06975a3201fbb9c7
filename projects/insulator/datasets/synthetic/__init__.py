"""Synthetic photos of insulator strings, with exact labels. They are not real data.

`designs` gives a disc its shape, `solids` casts rays at it, and `discs` lights and damages it. `strings` hangs discs in
bundles from their `hardware`, `surroundings` draws what lies behind and in front, and `scene` photographs it all.
"""

from insulator.datasets.synthetic.flight import write_flight
from insulator.datasets.synthetic.scene import CLASSES, CLOSE, EASY, VARIED, Scene, Style, render
from insulator.datasets.synthetic.write import write_scenes

__all__ = ["CLASSES", "CLOSE", "EASY", "VARIED", "Scene", "Style", "render", "write_flight", "write_scenes"]
