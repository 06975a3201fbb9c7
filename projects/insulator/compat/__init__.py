"""Every repair that OpenMMLab needs on current torch and Python.

Import `libraries` before mmdet or mmyolo, and `configs`, which needs no torch, before reading a config.
"""
