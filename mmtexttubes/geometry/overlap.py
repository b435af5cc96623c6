"""Which polygons meet."""

import numpy as np
import shapely


def overlaps(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indices into `a` and `b` of the pairs of shapes that meet, and the area that each pair shares."""
    i, j = shapely.STRtree(b).query(a, predicate="intersects")
    return i, j, shapely.area(shapely.intersection(a[i], b[j]))
