"""ML-YOLOv5 against other YOLO detectors."""

_base_ = "_base_/ml_yolov5.py"

title = "ML-YOLOv5, Table 2"
baseline = "YOLOv5s"
paper_columns = [
    "P (CPLID)",
    "R (CPLID)",
    "mAP50 (CPLID)",
    "P (IDID)",
    "R (IDID)",
    "mAP50 (IDID)",
    "FPS",
    "Parameters",
    "GFLOPs",
]
# fmt: off
rows = [
    dict(name="YOLOv3-tiny", config="baselines/yolov3_tiny.py",
         paper=(96.6, 95.6, 96.2, 80.7, 67.5, 74.1, 63.4, 8.67, 12.9)),
    dict(name="YOLOv3s", config="baselines/yolov3s.py", paper=(97.7, 94.2, 96.7, 87.5, 75.8, 81, 61.4, 9.31, 23.1)),
    dict(name="YOLOv4-tiny", config="baselines/yolov4_tiny.py",
         paper=(93.4, 92.9, 94.2, 76, 67.2, 72.5, 63.1, 3.07, 6.3)),
    dict(name="YOLOv4s", config="baselines/yolov4s.py", paper=(97.6, 96, 96.6, 90.3, 75.4, 81.5, 42.7, 10.07, 21.4)),
    dict(name="YOLOv4", config="baselines/yolov4.py", paper=(96.6, 96.2, 96.9, 86.4, 77.1, 82.2, 16.2, 60.4, 130.7)),
    dict(name="YOLOv5s", config="yolov5s.py", paper=(97.7, 95.4, 96.7, 87.7, 74.2, 81.4, 64.1, 7.02, 15.8)),
    dict(name="YOLOv5-Gh", config="baselines/yolov5_gh.py",
         paper=(96.9, 94.2, 96.1, 86.4, 71.4, 78.1, 47.1, 3.74, 8.2),
         note="our interpretation of a short description."),
    dict(name="BC-YOLO", config="baselines/bc_yolo.py",
         paper=(96.8, 94.6, 96.7, 90.7, 73, 82.3, 57.6, 7.16, 16.6),
         note="our interpretation of a short description."),
    dict(name="GC-YOLO", config="baselines/gc_yolo.py",
         paper=(94.7, 90.9, 94.9, 79.9, 65, 73.3, 57.4, 8.83, 27.8),
         note="our interpretation of a short description."),
    dict(name="MI-YOLO", config="baselines/mi_yolo.py",
         paper=(97.9, 93.8, 96.6, 84.4, 70.8, 78, 34.1, 25.4, 73.1),
         note="our interpretation of a short description."),
    dict(name="YOLOv7-tiny", config="baselines/yolov7_tiny.py",
         paper=(92.2, 93.5, 92.6, 86.3, 72, 76.5, 62.5, 6.02, 13)),
    dict(name="YOLOv7", config="baselines/yolov7.py", paper=(78.3, 89.6, 95.4, 91.7, 78.6, 79.9, 30.5, 36.5, 103.2)),
    dict(name="YOLOv8s", config="baselines/yolov8s.py", paper=(96.3, 92.5, 96.4, 84.5, 74.1, 81.5, 56.9, 11.1, 28.4)),
    dict(name="ML-YOLOv5", config="ablations/ml_yolov5.py", paper=(96.5, 94.7, 97, 86.1, 77.7, 82.8, 63.6, 3.73, 9)),
]
# fmt: on
