"""Go on from the shipped Insulator-RT with your own photos. Classes whose names match keep what they learned."""

_base_ = "insulator_rt.py"

data_root = "data/mine"
load_from = "insulator_rt"
optimizer = dict(lr=0.0005)
schedule = dict(steps=1000)
