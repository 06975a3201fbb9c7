"""Synthetic photos of insulator strings, with exact labels. They are not real data.

`solids` casts rays at one disc, `discs` gives it a shape, a surface and damage, `strings` hangs discs in bundles,
`surroundings` draws what lies behind and in front, and `scene` puts them before a camera.
"""

from insulator.datasets.synthetic.scene import CLASSES, EASY, Scene, Style, render
from insulator.datasets.synthetic.write import write_scenes

__all__ = ["CLASSES", "EASY", "Scene", "Style", "render", "write_scenes"]
