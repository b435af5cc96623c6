"""Carrying tubes through affine maps and crops."""

import numpy as np

from mmtexttubes.geometry import curves

STUB = 2.5  # a cut tube shorter than this many radii is too little to learn from
PROBES = 129


def scaling(x: float, y: float) -> np.ndarray:
    return np.diag([x, y, 1.0])


def shifting(x: float, y: float) -> np.ndarray:
    return np.array([[1.0, 0, x], [0, 1, y], [0, 0, 1]])


def rotating(angle: float) -> np.ndarray:
    """Clockwise on the screen, in radians, about the origin."""
    cos, sin = np.cos(angle).round(15), np.sin(angle).round(15)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def warp_tubes(tubes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Map `(N, P, 3)` tubes by a 3 × 3 affine matrix. A radius becomes the distance to the mapped side."""
    linear = matrix[:2, :2]
    stretch = curves.norm(curves.tangents(tubes) @ linear.T)
    area = abs(np.linalg.det(linear))
    radii = tubes[..., 2] * area / np.where(stretch > 1e-5, stretch, area**0.5)
    return np.dstack([tubes[..., :2] @ linear.T + matrix[:2, 2], radii]).astype(np.float32)


def crop_tubes(tubes: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What is visible of the tubes in an image of this size. One that leaves and returns gives several pieces.

    Returns the pieces, the index of the tube that each comes from, and which of them are mere slivers.
    """
    size = np.array([width, height])

    def depth(points: np.ndarray) -> np.ndarray:
        near: np.ndarray = points[..., :2]
        far: np.ndarray = size - near
        return np.minimum(near, far).min(-1)

    whole = (depth(tubes) >= -1e-3).all(-1)
    boxes = curves.bounds(tubes)
    cut = ~whole & (boxes[:, 2:] > 0).all(-1) & (boxes[:, :2] < size).all(-1)
    pieces, sources, slivers = [tubes[whole]], [*np.flatnonzero(whole)], [False] * whole.sum()
    for index, probes in zip(np.flatnonzero(cut), curves.resample(tubes[cut], PROBES)):
        inside = depth(probes)
        spans = _positive_spans(inside)
        # Where the axis runs just outside, the flank of the text still shows.
        flanks = _positive_spans(inside + probes[:, 2])
        flanks = [f for f in flanks if sum(np.diff(np.clip(s, *f))[0] for s in spans) < 0.6 * (f[1] - f[0])]
        for number, span in enumerate(spans + flanks):
            piece = curves.sample(tubes[index], np.linspace(*span, tubes.shape[1]))
            pieces.append(piece[None])
            sources.append(index)
            slivers.append(number >= len(spans) or curves.length(piece) < STUB * curves.mean_radius(piece))
    return np.concatenate(pieces).astype(np.float32), np.array(sources, int), np.array(slivers, bool)


def _positive_spans(values: np.ndarray) -> list[tuple[float, float]]:
    """The intervals of [0, 1] on which the evenly spaced values, joined by lines, are above zero."""
    before = np.flatnonzero(np.diff(values > 0))
    zeros = (before + values[before] / (values[before] - values[before + 1])) / (len(values) - 1)
    edges = [0.0] * int(values[0] > 0) + [*zeros] + [1.0] * int(values[-1] > 0)
    return list(zip(edges[::2], edges[1::2]))
