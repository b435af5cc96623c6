"""Batched, differentiable functions on tubes, for NumPy arrays and torch tensors alike.

A tube is `(..., P, 3)`: P medial points, each x, y and radius in pixels. Functions that need no radius also
take a bare axis, `(..., P, 2)`. Nothing here is a matrix product, so autocast leaves the precision alone.
"""

from typing import Any

import numpy as np

Array = Any  # np.ndarray or torch.Tensor


def library(array: Array) -> Any:
    """NumPy or torch, whichever `array` belongs to."""
    if isinstance(array, (np.ndarray, np.generic)):
        return np
    import torch

    return torch


def linspace(start: float, stop: float, count: int, like: Array) -> Array:
    place = {} if isinstance(like, np.ndarray) else {"device": like.device}
    return library(like).linspace(start, stop, count, dtype=like.dtype, **place)


def join(arrays: list[Array], axis: int) -> Array:
    return library(arrays[0]).concatenate(arrays, axis)


def dot(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def norm(vectors: Array) -> Array:
    """Length in the plane, kept just above zero so that it can be divided by and differentiated."""
    return (dot(vectors, vectors) + 1e-12) ** 0.5


def unit(vectors: Array) -> Array:
    """Direction in the plane. It fades to zero below a hundredth of a pixel, which bounds its gradient."""
    return vectors[..., :2] / norm(vectors).clip(min=1e-2)[..., None]


def turn(vectors: Array) -> Array:
    """A quarter turn that takes the image's x direction to its y direction."""
    return library(vectors).stack([-vectors[..., 1], vectors[..., 0]], -1)


def reverse(tubes: Array) -> Array:
    return library(tubes).flip(tubes, (-2,))


def segments(tubes: Array) -> Array:
    return tubes[..., 1:, :] - tubes[..., :-1, :]


def length(tubes: Array) -> Array:
    return norm(segments(tubes)).sum(-1)


def mean_radius(tubes: Array) -> Array:
    return tubes[..., 2].mean(-1)


def tangents(tubes: Array) -> Array:
    """The axis's direction at each point: `(..., P, 2)`."""
    steps = unit(segments(tubes))
    return unit(join([steps[..., :1, :], steps], -2) + join([steps, steps[..., -1:, :]], -2))


def sample(tubes: Array, fractions: Array) -> Array:
    """The points at `(..., n)` fractions of the arc length."""
    steps = segments(tubes)
    spans = norm(steps)
    reached = spans.cumsum(-1)
    distances = fractions * reached[..., -1:]
    covered = ((distances[..., None] - (reached - spans)[..., None, :]) / spans[..., None, :]).clip(0, 1)
    moves = [(covered * steps[..., None, :, k]).sum(-1) for k in range(tubes.shape[-1])]
    return tubes[..., :1, :] + library(tubes).stack(moves, -1)


def resample(tubes: Array, points: int) -> Array:
    """The same curve through evenly spaced points."""
    return sample(tubes, linspace(0, 1, points, tubes))


def extend(tubes: Array, distance: Array) -> Array:
    """Add a point `(...)` pixels beyond each end, straight on."""
    reach = tangents(tubes) * distance[..., None, None]
    reach = join([reach, tubes[..., 2:] * 0], -1)
    return join([(tubes - reach)[..., :1, :], tubes, (tubes + reach)[..., -1:, :]], -2)


def outline(tubes: Array) -> Array:
    """`(..., 2P, 2)`: along the top of a left-to-right tube, and back along its bottom. It may cross itself."""
    across = turn(tangents(tubes)) * tubes[..., 2:]
    return join([tubes[..., :2] - across, reverse(tubes[..., :2] + across)], -2)


def bounds(tubes: Array) -> Array:
    """`(..., 4)`: the outline's left, top, right and bottom."""
    xp, ring = library(tubes), outline(tubes)
    return join([xp.amin(ring, -2), xp.amax(ring, -2)], -1)


def rightwards(tubes: Array) -> Array:
    """Each tube in the direction in which it ends to the right of its start."""
    backwards = tubes[..., -1:, :1] < tubes[..., :1, :1]
    return library(tubes).where(backwards, reverse(tubes), tubes)


def strip(tubes: Array, rows: int, columns: int) -> Array:
    """`(..., rows, columns, 2)`: the cell centres of a grid that follows each tube and fills it, unmirrored."""
    centres = sample(tubes, linspace(0.5 / columns, 1 - 0.5 / columns, columns, tubes))[..., None, :, :]
    across = linspace(1 / rows - 1, 1 - 1 / rows, rows, tubes)[:, None, None]
    return centres[..., :2] + turn(tangents(centres)) * centres[..., 2:] * across


def project(points: Array, tubes: Array) -> tuple[Array, Array]:
    """Drop `(..., 2)` points on every segment of the axes.

    Returns the squared distances to the segments and the unclipped positions along them, both `(..., P - 1)`.
    """
    steps = segments(tubes)
    x, y = points[..., :1] - tubes[..., :-1, 0], points[..., 1:2] - tubes[..., :-1, 1]
    along = (x * steps[..., 0] + y * steps[..., 1]) / (dot(steps, steps) + 1e-9)
    foot = along.clip(0, 1)
    return (x - foot * steps[..., 0]) ** 2 + (y - foot * steps[..., 1]) ** 2, along


def distance_to_axis(points: Array, tubes: Array) -> tuple[Array, Array]:
    """Each point's distance to the axis, and whether it lies beside the axis and not beyond an end."""
    squares, along = project(points, tubes)
    nearest = library(squares).amin(squares, -1)
    tie = nearest * 1.0001 + 1e-4  # a compiler may compute `squares` twice, with different rounding
    before = (along[..., 0] < 0) & (squares[..., 0] <= tie)
    after = (along[..., -1] > 1) & (squares[..., -1] <= tie)
    return nearest**0.5, ~(before | after)


def bends(tubes: np.ndarray) -> np.ndarray:
    """The largest angle between two segments of each axis, in radians. A full ring approaches 2π."""
    steps = segments(tubes)
    return np.ptp(np.unwrap(np.arctan2(steps[..., 1], steps[..., 0])), axis=-1)
