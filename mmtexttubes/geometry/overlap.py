"""The exact area that polygons share, for many pairs at once.

A simple polygon is the signed sum of the regions below its edges. Multiplying out two such sums, the area
that two polygons share is ½ |Σ ± ∫ |y_e(x) − y_f(x)| dx| over their pairs of edges e and f. That needs no
topology, and for the few vertices of a word it is several times quicker than building the intersection.
"""

import numpy as np
import shapely

_MOST_EDGE_PAIRS = 1500  # for two polygons; beyond it, building the intersection is quicker
_CHUNK = 50_000  # pairs of edges at a time


def overlaps(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Indices into `a` and `b` of the pairs of simple polygons that meet, and the area that each pair shares."""
    i, j = shapely.STRtree(b).query(a, predicate="intersects")
    return i, j, shared_areas(a, b, i, j)


def shared_areas(a: np.ndarray, b: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """The area common to `a[i]` and `b[j]`, which are simple shapely polygons."""
    ours, theirs = _Edges(a), _Edges(b)
    work = ours.counts[i] * theirs.counts[j]
    areas = np.empty(len(i))
    dense, light = work > _MOST_EDGE_PAIRS, np.flatnonzero(work <= _MOST_EDGE_PAIRS)
    areas[dense] = shapely.area(shapely.intersection(a[i[dense]], b[j[dense]]))
    for pairs in np.split(light, np.flatnonzero(np.diff(work[light].cumsum() // _CHUNK)) + 1):
        areas[pairs] = _integrate(ours, theirs, i[pairs], j[pairs])
    return areas


class _Edges:
    """The edges of all polygons end to end, each from its left end to its right."""

    def __init__(self, shapes: np.ndarray) -> None:
        x, y = shapely.get_coordinates(shapes).T
        sizes = shapely.get_num_coordinates(shapes).astype(np.intp)
        self.starts, self.counts = sizes.cumsum() - sizes, sizes - 1
        self.left, self.right = np.minimum(x[:-1], x[1:]), np.maximum(x[:-1], x[1:])
        run = np.diff(x)
        self.signs = np.sign(run)
        self.left_y = np.where(run > 0, y[:-1], y[1:])
        self.slopes = np.diff(y) / np.where(abs(run) > 1e-12, run, np.inf)

    def of(self, polygons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every edge of the listed polygons, and the place in the list that it came from."""
        counts = self.counts[polygons]
        places = np.repeat(np.arange(len(polygons)), counts)
        return np.arange(len(places)) + (self.starts[polygons] - counts.cumsum() + counts)[places], places

    def heights(self, edges: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.left_y[edges] + self.slopes[edges] * (x - self.left[edges])


def _integrate(a: _Edges, b: _Edges, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    e, pair = a.of(i)
    f, row = b.of(j[pair])
    e = e[row]
    left, right = np.maximum(a.left[e], b.left[f]), np.minimum(a.right[e], b.right[f])
    stacked = np.flatnonzero(left < right)
    e, f, x = e[stacked], f[stacked], np.stack([left[stacked], right[stacked]])
    start, end = a.heights(e, x) - b.heights(f, x)
    total = abs(start) + abs(end)
    # Twice the mean gap: a trapezium, or two triangles where the edges cross.
    gap = total + 2 * np.minimum(start * end, 0) / np.maximum(total, 1e-100)
    owners, signed = pair[row[stacked]], a.signs[e] * b.signs[f] * gap * (x[1] - x[0])
    return abs(np.bincount(owners, signed, len(i))) / 4
