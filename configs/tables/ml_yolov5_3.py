"""ML-YOLOv5's ablation."""

_base_ = "_base_/ml_yolov5.py"

title = "ML-YOLOv5, Table 3"
paper_columns = ["P (IDID)", "R (IDID)", "mAP50 (IDID)", "Parameters", "GFLOPs", "FPS"]
# fmt: off
rows = [
    dict(name="A: YOLOv5s", config="yolov5s.py", paper=(87.7, 74.2, 81.4, 7.02, 15.8, 64.1)),
    dict(name="B: DSC", config="ablations/dsc.py", modules=["DSC"], paper=(87.6, 73.3, 81.3, 5.46, 12.1, 59.8)),
    dict(name="C: C2f_DG", config="ablations/c2f_dg.py", modules=["C2f_DG"], paper=(86, 75.6, 81, 5.16, 11.7, 59.7)),
    dict(name="D: MFPN", config="ablations/mfpn.py", modules=["MFPN"],
         paper=(87.4, 74.7, 82.2, 7.69, 19.5, 59.3),
         note="the wiring is our interpretation, fitted to the printed sizes."),
    dict(name="E: B and C", config="ablations/dsc_c2f_dg.py", modules=["DSC", "C2f_DG"],
         paper=(85.4, 73.9, 80.9, 3.6, 8, 67.3)),
    dict(name="F: E and MFPN", config="ablations/m_yolov5s.py", versus="E: B and C", modules=["DSC", "C2f_DG", "MFPN"],
         paper=(85, 76.6, 82.1, 3.73, 9, 63.6)),
    dict(name="G: F, distilled", config="ablations/ml_yolov5.py", versus="F: E and MFPN",
         modules=["DSC", "C2f_DG", "MFPN", "KD"], paper=(86.1, 77.7, 82.8, 3.73, 9, 63.6)),
]
# fmt: on
