"""The overlaps between a set's truths and its detections, from which every protocol works."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import ArrayLike

from mmtexttubes.errors import UserError
from mmtexttubes.geometry.overlap import shared_areas
from mmtexttubes.geometry.polygons import MIN_AREA, repair

MAX_PAIRS = 10_000_000
_QUERY = 256  # truths at a time, so that the limit is met before memory runs out


@dataclass
class Side:
    """The polygons of all images, end to end."""

    images: int
    shapes: np.ndarray
    areas: np.ndarray
    image: np.ndarray  # the image that each is in
    counted: np.ndarray  # false for those without area, ignored truths, and detections inside them

    @classmethod
    def of(cls, images: Sequence[Sequence[ArrayLike]]) -> "Side":
        shapes = repair([polygon for image in images for polygon in image])
        areas = shapely.area(shapes)
        owners = np.repeat(np.arange(len(images)), np.array(list(map(len, images)), int))
        return cls(len(images), shapes, areas, owners, areas > 0)


@dataclass
class Comparison:
    """Pair p is truth `t[p]` and detection `d[p]`, which share the area `shared[p]`; sorted by t, d."""

    truths: Side
    detections: Side
    scores: np.ndarray
    t: np.ndarray
    d: np.ndarray
    shared: np.ndarray

    @property
    def iou(self) -> np.ndarray:
        return self.shared / (self.truths.areas[self.t] + self.detections.areas[self.d] - self.shared)

    def ignoring(self, ignored: np.ndarray, slack: float = 0) -> "Comparison":
        """Leave out the flagged truths, and each detection more than half inside one of them."""
        inside = ignored[self.t] & (self.shared / (self.detections.areas[self.d] + slack) > 0.5)
        counted = self.detections.counted.copy()
        counted[self.d[inside]] = False
        pairs = counted[self.d] & ~ignored[self.t]
        truths = replace(self.truths, counted=self.truths.counted & ~ignored)
        detections = replace(self.detections, counted=counted)
        return replace(
            self,
            truths=truths,
            detections=detections,
            t=self.t[pairs],
            d=self.d[pairs],
            shared=self.shared[pairs],
        )


def compare(truths: Side, detections: Side, scores: ArrayLike) -> Comparison:
    t, d = _near_pairs(truths, detections)
    shared = shared_areas(truths.shapes, detections.shapes, t, d)
    order = np.lexsort((d, t))
    order = order[shared[order] > MIN_AREA]
    return Comparison(truths, detections, np.asarray(scores, np.float64), t[order], d[order], shared[order])


def _near_pairs(truths: Side, detections: Side) -> tuple[np.ndarray, np.ndarray]:
    """The pairs within an image whose bounding boxes meet."""
    edges = np.arange(truths.images + 1)
    t_starts, d_starts = (np.searchsorted(side.image, edges).tolist() for side in (truths, detections))
    parts, count = [np.empty((2, 0), int)], 0
    for t0, t1, d0, d1 in zip(t_starts, t_starts[1:], d_starts, d_starts[1:]):
        tree = shapely.STRtree(detections.shapes[d0:d1])
        for start in range(t0, t1, _QUERY):
            parts.append(np.add(tree.query(truths.shapes[start : min(start + _QUERY, t1)]), [[start], [d0]]))
            count += parts[-1].shape[1]
            if count > MAX_PAIRS:
                raise UserError(f"more than the limit of {MAX_PAIRS:,} overlaps: suppress duplicates first")
    t, d = np.concatenate(parts, axis=1)
    return t, d
