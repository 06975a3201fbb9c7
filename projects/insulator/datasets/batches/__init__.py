"""The training data path: decode each photo once, plan its augmentation here, and draw it on the device."""
