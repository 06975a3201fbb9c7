"""Insulator-YOLO's ablation, and switches for what it claims but does not ablate."""

_base_ = "_base_/insulator_yolo.py"

title = "Insulator-YOLO, Table 4"
paper_columns = ["mAP50 (SFID)", "P (SFID)", "R (SFID)", "F1 (SFID)"]
_all = ["GhostNetV2", "SE", "CBAM", "BiFPN", "NWD", "Focal loss", "Enhancement"]
# fmt: off
rows = [
    dict(name="YOLOv5s", config="yolov5s.py", paper=(78.50, 76.21, 80.1, 78.15)),
    dict(name="GhostNetV2", config="ablations/ghostnetv2.py", modules=_all[:1], paper=(82.83, 79.24, 82.31, 80.69)),
    dict(name="with SE", config="ablations/ghostnetv2_se.py", versus="GhostNetV2", modules=_all[:2],
         paper=(83.51, 81.32, 84.24, 82.71)),
    dict(name="with SE, CBAM", config="ablations/ghostnetv2_se_cbam.py", versus="with SE", modules=_all[:3],
         paper=(87.15, 83.00, 86.01, 84.50)),
    dict(name="with SE, CBAM, BiFPN", config="ablations/ghostnetv2_se_cbam_bifpn.py", versus="with SE, CBAM",
         modules=_all[:4]),
    dict(name="Insulator-YOLO", config="ablations/insulator_yolo.py", modules=_all, paper=(89.65, 87.92, 90.11, 86.02)),
    dict(name="without NWD", config="ablations/insulator_yolo_no_nwd.py", versus="Insulator-YOLO",
         modules=[name for name in _all if name != "NWD"]),
    dict(name="without focal loss", config="ablations/insulator_yolo_no_focal.py", versus="Insulator-YOLO",
         modules=[name for name in _all if name != "Focal loss"]),
    dict(name="without enhancement", config="ablations/insulator_yolo_no_enhancement.py", versus="Insulator-YOLO",
         modules=_all[:-1]),
]
# fmt: on
