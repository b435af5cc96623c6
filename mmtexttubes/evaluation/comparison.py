"""The overlaps between a set's truths and its detections, from which every protocol works."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import ArrayLike

from mmtexttubes.geometry.polygons import overlaps, repair


@dataclass
class Side:
    """The polygons of all images, end to end."""

    shapes: np.ndarray
    areas: np.ndarray
    image: np.ndarray  # the image that each is in
    counted: np.ndarray  # false for those without area, ignored truths, and detections inside them

    @classmethod
    def of(cls, images: Sequence[Sequence[ArrayLike]]) -> "Side":
        shapes = repair([polygon for image in images for polygon in image])
        areas = shapely.area(shapes)
        return cls(shapes, areas, np.repeat(np.arange(len(images)), list(map(len, images))), areas > 0)


@dataclass
class Comparison:
    """Pair p is truth `t[p]` and detection `d[p]`, which have the area `shared[p]` in common; sorted by t, d."""

    images: int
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


def compare(
    truths: Sequence[Sequence[ArrayLike]], detections: Sequence[Sequence[ArrayLike]], scores: ArrayLike
) -> Comparison:
    """Take each image's polygons on either side, and the scores of all the detections end to end."""
    truth, found = Side.of(truths), Side.of(detections)
    edges = np.arange(len(truths) + 1)
    t_starts, d_starts = np.searchsorted(truth.image, edges), np.searchsorted(found.image, edges)
    parts = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    for t0, t1, d0, d1 in zip(t_starts, t_starts[1:], d_starts, d_starts[1:]):
        if t1 > t0 and d1 > d0:
            t, d, shared = overlaps(truth.shapes[t0:t1], found.shapes[d0:d1])
            parts.append((t + t0, d + d0, shared))
    t, d, shared = map(np.concatenate, zip(*parts))
    order = np.lexsort((d, t))
    return Comparison(
        len(truths), truth, found, np.asarray(scores, np.float64), t[order], d[order], shared[order]
    )
