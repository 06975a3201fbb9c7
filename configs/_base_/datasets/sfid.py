"""SFID: `insulator data get sfid`. As published, its classes have no names."""

data_root = "data/sfid"
data = dict(rename={"0": "insulator", "1": "broken"})
