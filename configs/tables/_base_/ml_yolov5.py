"""What the tables of ML-YOLOv5's paper share."""

paper_note = (
    "The paper's figures are from its own labels of CPLID and IDID and from its own hardware: "
    "not the same test as ours. Its GFLOPs are for 640 px."
)
paper_recipe = {"image_size": 480, "schedule.curve": "cosine", "schedule.final": 0.1}
