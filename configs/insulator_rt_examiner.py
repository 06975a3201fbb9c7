"""Insulator-RT with an examiner: a part of DINOv2-S that judges each candidate. A run trains only the examiner."""

_base_ = "insulator_rt.py"

load_from = "insulator_rt"
model = dict(
    type="ExaminedDetector",
    examiner=dict(type="Examiner", name="vit_small_patch14_reg4_dinov2.lvd142m", pretrained=True, side=140),
)

data = dict(shares=[3, 1])
synthetic = dict(share=0.5, uses=4)
windows = dict(on_defects=0.47, on_candidates=0.6, on_ends=0.85)
optimizer = dict(lr=0.0015, weight_decay=0.03)
schedule = dict(steps=2800, warmup=0.05, clip_norm=3.0, backbone_lr=0.07)
default_hooks = dict(checkpoint=dict(seconds=180))

inference = dict(stages=[dict(type="Glance"), dict(type="Strips"), dict(type="Examiner")])
