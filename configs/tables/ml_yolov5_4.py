"""ML-YOLOv5's variants of C2f, in YOLOv5s's neck."""

_base_ = "_base_/ml_yolov5.py"

title = "ML-YOLOv5, Table 4"
paper_columns = ["P (IDID)", "R (IDID)", "mAP50 (IDID)", "Parameters", "GFLOPs", "FPS"]
# fmt: off
rows = [
    dict(name="A: YOLOv5s", config="yolov5s.py", paper=(87.7, 74.2, 81.4, 7.02, 15.8, 64.1)),
    dict(name="B: C2f_D", config="ablations/c2f_d.py", modules=["C2f_D"],
         paper=(86.6, 75.2, 81.1, 6.3, 15.4, 54.7),
         note="our interpretation; it meets the printed GFLOPs but not the printed parameters."),
    dict(name="C: C2f_G", config="ablations/c2f_g.py", modules=["C2f_G"], paper=(87.6, 74.4, 81.4, 6.3, 14.2, 57.6)),
    dict(name="D: C2f_DG", config="ablations/c2f_dg.py", modules=["C2f_DG"], paper=(86, 75.6, 81, 5.16, 11.7, 59.7)),
]
# fmt: on
