"""Every row of the papers' tables once, and Insulator-RT with crops, in the order in which they are worth training."""

title = "Every row"
baseline = "yolov5s"
# fmt: off
rows = [
    # The papers' models, and the detectors that they are mainly compared with
    "efficientdet", "yolov5s", "faster_rcnn", "retinanet", "ssd", "centernet",
    "yolov8s", "insulator_yolo", "m_yolov5m", "ml_yolov5",
    # The other baselines and Insulator-YOLO's switches, the fastest first
    "yolov4_tiny", "yolov3_tiny", "yolov7_tiny", "yolov5_gh", "bc_yolo", "yolov3s",
    "insulator_yolo_no_nwd", "insulator_yolo_no_focal", "insulator_yolo_no_enhancement",
    "yolov4s", "gc_yolo", "yolov8_i", "mi_yolo", "yolov7", "yolov4",
    # The rows that have an earlier figure on IDID, the fastest first
    "insulator_rt_crops", "dsc_c2f_dg", "c2f_dg", "m_yolov5s", "dsc", "c2f_g", "c2f_d", "mfpn",
    "ghostnetv2", "ghostnetv2_se", "ghostnetv2_se_cbam", "ghostnetv2_se_cbam_bifpn", "yolov5m",
]
# fmt: on
