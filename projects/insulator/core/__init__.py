"""What testing and deployment share: photos, boxes and detection. No torch and no OpenMMLab."""
