"""A scene being drawn: its image, the room left in it, and the labels of its text."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from mmtexttubes.datasets.synthetic.curves import Line, motion, project
from mmtexttubes.datasets.synthetic.paint import Colour, blend, window_round

ATTEMPTS = 16
SLIVER = 4.0  # Square pixels.


class Label(NamedTuple):
    polygon: np.ndarray
    text: str
    ignore: bool


@dataclass
class Written:
    line: Line
    hidden_by: shapely.Geometry | None = None


class Scene:
    def __init__(self, rng: random.Random, image: np.ndarray):
        self.rng, self.image, self.size = rng, image, len(image)
        self.taken: list[shapely.Polygon] = []
        self.written: list[Written] = []
        self.legible_height = 7.0  # A thinner label is marked as ignored.

    def place(
        self,
        lines: Sequence[Line],
        view: np.ndarray,
        gap: float,
        panel: np.ndarray | None = None,
        overhang: float = 0,
    ) -> np.ndarray | None:
        """Take free room for the lines and their panel, seen through `view`; return their pose, or None.

        They keep `gap` pixels from all else, and may leave the image by a share `overhang` of their extent.
        """
        if not all(line.fits for line in lines):
            return None
        points = np.concatenate([line.outline for line in lines] + ([] if panel is None else [panel]))
        hull = project(view, cv2.convexHull(points.astype(np.float32))[:, 0])
        slack = overhang * np.ptp(hull, axis=0) - 2
        low, high = -hull.min(0) - slack, self.size - hull.max(0) + slack
        if (low > high).any():
            return None
        shifts = low + (high - low) * [(self.rng.random(), self.rng.random()) for _ in range(ATTEMPTS)]
        rooms = shapely.polygons(hull + shifts[:, None])
        free = np.flatnonzero(~shapely.dwithin(np.array(self.taken, object)[:, None], rooms, gap).any(0))
        if not len(free) or _collide(lines):
            return None
        self.taken.append(rooms[free[0]])
        shapely.prepare(self.taken[-1])
        return motion(*shifts[free[0]]) @ view

    def ink(self, line: Line, pad: float = 1) -> tuple[np.ndarray, np.ndarray] | None:
        """Record the line; return the patch of the image round it and its ink there, if it is in view."""
        window = window_round(line.outline, self.size, pad)
        if window is None:
            return None
        self.written.append(Written(line))
        return self.image[window], line.coverage(window)

    def write(self, line: Line, colour: Colour) -> None:
        if inked := self.ink(line):
            blend(*inked, colour)

    def hide(self, region: shapely.Geometry) -> None:
        """Note that something covers this region of the text written so far."""
        for written in self.written:
            written.hidden_by = region if written.hidden_by is None else written.hidden_by.union(region)

    def labels(self, whole_lines: bool) -> list[Label]:
        """A label for each word, or for each run of words that are all legible or all not."""
        labels = []
        for written in self.written:
            line, count = written.line, len(written.line.strip.words)
            if whole_lines and self._clear(line.outline, written):
                runs = [slice(0, count)]
            elif whole_lines:
                clear = [self._clear(line.polygon(slice(i, i + 1)), written) for i in range(count)]
                groups = (list(group) for _, group in groupby(range(count), clear.__getitem__))
                runs = [slice(group[0], group[-1] + 1) for group in groups]
            else:
                runs = [slice(i, i + 1) for i in range(count)]
            for run in runs:
                polygon, text = line.outline if count == 1 else line.polygon(run), line.strip.text(run)
                if self._clear(polygon, written):
                    labels.append(Label(polygon, text, _thickness(polygon) < self.legible_height))
                else:
                    labels += [Label(part, text, True) for part in self._visible(polygon, written)]
        return labels

    def _clear(self, polygon: np.ndarray, written: Written) -> bool:
        inside = polygon.min() >= 0 and polygon.max() <= self.size
        return inside and not (written.hidden_by and written.hidden_by.intersects(shapely.Polygon(polygon)))

    def _visible(self, polygon: np.ndarray, written: Written) -> list[np.ndarray]:
        visible = shapely.Polygon(polygon) & shapely.box(0, 0, self.size, self.size)
        if written.hidden_by:
            visible -= written.hidden_by
        # Opening removes spikes, which would cross themselves once the coordinates are rounded.
        opened = visible.buffer(-0.25, join_style="mitre").buffer(0.2, join_style="bevel").simplify(0.05)
        parts = (part for part in shapely.get_parts(opened) if part.area > SLIVER and not part.interiors)
        return [np.array(part.exterior.coords[:-1]) for part in parts]


def _collide(lines: Sequence[Line]) -> bool:
    shapes = [shapely.Polygon(line.outline) for line in lines] if len(lines) > 1 else []
    return any(shapely.intersects(shape, shapes[:i]).any() for i, shape in enumerate(shapes) if i)


def _thickness(polygon: np.ndarray) -> float:
    """The area over the length of the axis, which a slanted view does not overstate."""
    half = len(polygon) // 2
    axis = (polygon[:half] + polygon[: half - 1 : -1]).astype(np.float32) / 2
    return cv2.contourArea(polygon.astype(np.float32)) / cv2.arcLength(axis, False)
