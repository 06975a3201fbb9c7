"""The stages of detection. Each is chosen by its `type`, and holds every number that changes what it finds."""

from insulator.inference.stages.crops import Crops
from insulator.inference.stages.examiner import Examiner
from insulator.inference.stages.glance import Glance, MapLook, OneLook
from insulator.inference.stages.strips import Strips

__all__ = ["ORDERS", "AnyStage", "Crops", "Examiner", "Glance", "MapLook", "OneLook", "Strips"]

type AnyStage = Crops | Examiner | Glance | OneLook | Strips

# The lists in which each stage gets what it needs from those before it, and every string is judged.
ORDERS = ((), (Crops,), (OneLook,), (Glance, Strips), (Glance, Strips, Examiner))
