"""Every repair that OpenMMLab needs on current torch. Import this before mmdet or mmyolo."""

from insulator.compat import detectors, ops, packages

ops.install()
packages.install()
detectors.install()
