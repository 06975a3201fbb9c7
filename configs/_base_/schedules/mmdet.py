"""For MMDetection's detectors, which start from ImageNet backbones: its "1x" length, and no mosaics.

Batches are small, because twelve epochs of a few hundred photos would otherwise be too few steps.
"""

image_size = 640
epochs = 12
batch_size = 4
optimizer = dict(type="AdamW", lr=0.0002, weight_decay=0.05)
schedule = dict(curve="cosine", final=0.01, warmup=0.05, clip_norm=35.0)
augment = dict(mosaic=0.0, zoom=(0.75, 1.25))
