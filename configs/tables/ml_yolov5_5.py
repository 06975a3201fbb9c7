"""ML-YOLOv5's distillation: M-YOLOv5m teaches M-YOLOv5s."""

title = "ML-YOLOv5, Table 5"
paper_columns = ["P (IDID)", "R (IDID)", "mAP50 (IDID)", "Parameters", "GFLOPs", "FPS"]
paper_note = (
    "The paper's figures are from its own labels of CPLID and IDID and from its own hardware: "
    "not the same test as ours. Its GFLOPs are for 640 px."
)
# fmt: off
rows = [
    dict(name="YOLOv5s", config="yolov5s.py", paper=(87.7, 74.2, 81.4, 7.02, 15.8, 64.1)),
    dict(name="YOLOv5m", config="baselines/yolov5m.py", paper=(89.4, 76.8, 83.7, 20.9, 47.9, 48.3)),
    dict(name="M-YOLOv5s", config="ablations/m_yolov5s.py", paper=(85, 76.6, 82.1, 3.73, 9, 63.6)),
    dict(name="M-YOLOv5m", config="ablations/m_yolov5m.py", versus="YOLOv5m",
         paper=(89.8, 76.7, 84.1, 11.3, 29.3, 53.8)),
    dict(name="ML-YOLOv5", config="ablations/ml_yolov5.py", versus="M-YOLOv5s",
         paper=(86.1, 77.7, 82.8, 3.73, 9, 63.6)),
]
# fmt: on
