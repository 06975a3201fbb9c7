"""What the tables of Insulator-YOLO's paper share."""

paper_note = (
    "The paper's figures are from 10,000 unnamed SFID photos and from its own hardware: not the same test as ours."
)
paper_recipe = {"augment.hue": 0.0, "augment.saturation": 0.0, "augment.brightness": 0.0}
