"""ML-YOLOv5 against YOLOv5s, class by class. The paper's `strings` are our `insulator`."""

_base_ = "_base_/ml_yolov5.py"

title = "ML-YOLOv5, Table 6"
paper_columns = [
    "AP50 insulator (CPLID)",
    "AP50 broken (CPLID)",
    "AP50 insulator (IDID)",
    "AP50 broken (IDID)",
    "AP50 flashover (IDID)",
    "AP50 hammer (IDID)",
]
# fmt: off
rows = [
    dict(name="YOLOv5s", config="yolov5s.py", paper=(93.9, 99.5, 97.9, 70.3, 73.2, 84)),
    dict(name="ML-YOLOv5", config="ablations/ml_yolov5.py", paper=(94.5, 99.5, 98.2, 74.8, 74.5, 83.4)),
]
# fmt: on
