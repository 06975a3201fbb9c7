"""The baseline, both papers' models and Insulator-RT, each on its own recipe."""

title = "YOLOv5s, the papers' models and Insulator-RT"
# fmt: off
rows = [
    dict(name="YOLOv5s", config="yolov5s.py"),
    dict(name="Insulator-YOLO", config="insulator_yolo_sfid.py"),
    dict(name="ML-YOLOv5", config="ml_yolov5_cplid.py"),
    dict(name="Insulator-RT with crops", config="insulator_rt_crops.py"),
    dict(name="Insulator-RT", config="insulator_rt.py"),
]
# fmt: on
