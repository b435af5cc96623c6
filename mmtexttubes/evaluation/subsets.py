"""Which truths are curved."""

import numpy as np

from mmtexttubes.formats.cleaning import batches
from mmtexttubes.geometry.tubes import Tubes


def curved_flags(shapes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """True for each wanted polygon whose fitted axis bends by more than the paper's 0.1 rad."""
    curved = np.zeros(len(shapes), bool)
    for batch in batches(np.flatnonzero(wanted).tolist()):
        curved[batch] = Tubes.from_shapes(shapes[batch]).curved
    return curved
