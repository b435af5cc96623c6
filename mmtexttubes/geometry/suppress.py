"""Polygon non-maximum suppression, and the way from a network's tubes to detections."""

from dataclasses import dataclass

import numpy as np
import shapely

from mmtexttubes.geometry.polygons import repair, vertices
from mmtexttubes.geometry.tubes import Tubes


@dataclass
class Detections:
    """By falling score."""

    tubes: Tubes
    scores: np.ndarray
    polygons: list[np.ndarray]


def polygon_nms(shapes: np.ndarray, scores: np.ndarray, threshold: float) -> np.ndarray:
    """Indices, best first, of the shapes that share at most `threshold` of the smaller area with a better one."""
    areas, tree = shapely.area(shapes), shapely.STRtree(shapes)
    waiting = np.ones(len(shapes), bool)
    kept = []
    for index in np.argsort(-scores, kind="stable"):
        if not waiting[index]:
            continue
        kept.append(index)
        waiting[index] = False
        rivals = tree.query(shapes[index])
        rivals = rivals[waiting[rivals]]
        shared = shapely.area(shapely.intersection(shapes[index], shapes[rivals]))
        waiting[rivals[shared > threshold * np.minimum(areas[index], areas[rivals])]] = False
    return np.array(kept, int)


def finalize(tubes: np.ndarray, scores: np.ndarray, min_score: float, overlap: float | None) -> Detections:
    """Drop low scores and padding, then suppress polygons unless `overlap` is None.

    In the place of tubes, the keypoint baseline passes `(N, vertices, 2)` outlines.
    """
    usable = (scores > 0) & (scores >= min_score) & np.isfinite(tubes).all((1, 2))
    tubes, scores = tubes[usable], scores[usable]
    if tubes.shape[2] == 2:
        shapes = repair(tubes)
        shapes, scores = shapes[~shapely.is_empty(shapes)], scores[~shapely.is_empty(shapes)]
        found = Tubes.from_shapes(shapes)
    else:
        found = Tubes(tubes)
        shapes = found.to_shapes()
    kept = np.argsort(-scores, kind="stable") if overlap is None else polygon_nms(shapes, scores, overlap)
    return Detections(found[kept], scores[kept], vertices(shapes[kept]))
