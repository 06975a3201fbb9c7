"""From a photo to boxes, as validation, testing and inspection all do it. No torch and no OpenMMLab."""
