"""CPLID: `insulator data get cplid`."""

data_root = "data/cplid"
data = dict(rename={"defect": "broken"})
