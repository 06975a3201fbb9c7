"""IDID: `insulator data get idid`, or EPRI's own download."""

data_root = "data/idid"
data = dict(rename={"pollution-flashover": "flashover", "intact": None})
