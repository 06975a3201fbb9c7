"""ML-YOLOv5's distillation: M-YOLOv5m teaches M-YOLOv5s."""

_base_ = "_base_/ml_yolov5.py"

title = "ML-YOLOv5, Table 5"
paper_columns = ["P (IDID)", "R (IDID)", "mAP50 (IDID)", "FPS", "Parameters", "GFLOPs"]
# fmt: off
rows = [
    dict(name="YOLOv5s", config="yolov5s.py", paper=(87.7, 74.2, 81.4, 64.1, 7.02, 15.8)),
    dict(name="YOLOv5m", config="baselines/yolov5m.py", paper=(89.4, 76.8, 83.7, 48.3, 20.9, 47.9)),
    dict(name="M-YOLOv5s", config="ablations/m_yolov5s.py", paper=(85, 76.6, 82.1, 63.6, 3.73, 9)),
    dict(name="M-YOLOv5m", config="ablations/m_yolov5m.py", versus="YOLOv5m",
         paper=(89.8, 76.7, 84.1, 53.8, 11.3, 29.3)),
    dict(name="ML-YOLOv5", config="ablations/ml_yolov5.py", versus="M-YOLOv5s",
         paper=(86.1, 77.7, 82.8, 63.6, 3.73, 9)),
]
# fmt: on
