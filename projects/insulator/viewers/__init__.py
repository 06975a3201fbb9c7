"""Pictures of what a model finds and of what it sees. With an export, these two need no torch."""

from insulator.viewers.prediction import Prediction, compare, predict

__all__ = ["Prediction", "compare", "predict"]
