"""Which truths are curved."""

import numpy as np

from mmtexttubes.evaluation.comparison import Side
from mmtexttubes.geometry.tubes import Tubes

_BATCH = 4000


def curved_flags(truths: Side) -> np.ndarray:
    """True for each counted truth whose fitted axis bends by more than the paper's 0.1 rad."""
    curved = np.zeros(len(truths.shapes), bool)
    counted = np.flatnonzero(truths.counted)
    for start in range(0, len(counted), _BATCH):
        batch = counted[start : start + _BATCH]
        curved[batch] = Tubes.from_shapes(truths.shapes[batch]).curved
    return curved
