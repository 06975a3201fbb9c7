"""Every repair that OpenMMLab needs on current torch. Import this before mmdet or mmyolo."""

import warnings

from insulator.compat import detectors, ops, platforms

ops.install()
platforms.install()
detectors.install()
warnings.filterwarnings("ignore", "torch.meshgrid")  # mmdet's priors rely on the default indexing
warnings.filterwarnings("ignore", "`torch.cuda.amp.autocast", FutureWarning)  # in RTMDet and YOLOX
