"""ML-YOLOv5 on IDID."""

_base_ = "ml_yolov5_cplid.py"

data_root = "data/idid"
data = dict(rename={"_delete_": True, "pollution-flashover": "flashover", "intact": None})
