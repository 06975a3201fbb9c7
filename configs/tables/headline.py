"""The baseline and both papers' models on YOLOv5s's recipe, and Insulator-RT on its own."""

title = "YOLOv5s, the papers' models and Insulator-RT"
# fmt: off
rows = [
    dict(name="YOLOv5s", config="yolov5s.py"),
    dict(name="Insulator-YOLO", config="ablations/insulator_yolo.py"),
    dict(name="ML-YOLOv5", config="ablations/ml_yolov5.py"),
    dict(name="Insulator-RT", config="insulator_rt.py"),
]
# fmt: on
