"""Joining words that follow one another along a curve."""

import numpy as np
from scipy.spatial import KDTree

from mmtexttubes.geometry import curves

MAX_GAP = 3.5  # radii
MAX_OVERLAP = 1.5  # radii
MAX_OFFSET = 0.8  # radii by which a word may lie beside the curve
MAX_TURN = 1.0  # radians
MAX_GROWTH = 1.7


def join_words(tubes: np.ndarray) -> list[list[int]]:
    """The indices of each line's words, for `(N, P, 3)` tubes that run in their reading direction.

    Lines are ordered from the top down, and those that start level with each other from left to right.
    """
    if not len(tubes):
        return []
    radii = curves.mean_radius(tubes)
    following: dict[int, int] = {}
    heads = set(range(len(tubes)))
    far_end = list(range(len(tubes)))  # for the first and last word of a line, the other one
    for before, after in _links(tubes, radii):
        # A ring stays open at its widest gap, which comes last.
        if before not in following and after in heads and far_end[before] != after:
            following[before] = after
            heads.remove(after)
            first, last = far_end[before], far_end[after]
            far_end[first], far_end[last] = last, first
    lines = []
    for head in _by_rows(sorted(heads), tubes[:, 0], radii):
        lines.append([head])
        while lines[-1][-1] in following:
            lines[-1].append(following[lines[-1][-1]])
    return lines


def _links(tubes: np.ndarray, radii: np.ndarray) -> list[list[int]]:
    """Pairs of words of which the second could follow the first, the closest first."""
    starts, ends = tubes[:, 0, :2], tubes[:, -1, :2]
    near = KDTree(starts).query_ball_point(ends, MAX_GAP * MAX_GROWTH * radii)
    a, b = np.repeat(np.arange(len(tubes)), list(map(len, near))), np.concatenate(near).astype(int)
    thirds = curves.unit(curves.segments(curves.resample(tubes, 4)))
    leaving, entering = thirds[a, -1], thirds[b, 0]
    # On a circle, the chord across the gap has the mean of the two directions.
    heading, step = (
        curves.unit(leaving + entering),
        (starts[b] - ends[a]) * 2 / (radii[a] + radii[b])[:, None],
    )
    gap, offset = curves.dot(step, heading), abs(curves.cross(step, heading))
    fits = (a != b) & (gap > -MAX_OVERLAP) & (gap < MAX_GAP) & (offset < MAX_OFFSET)
    fits &= (curves.dot(leaving, entering) > np.cos(MAX_TURN)) & (
        abs(np.log(radii[a] / radii[b])) < np.log(MAX_GROWTH)
    )
    return np.column_stack([a, b])[fits][np.argsort((gap + 2 * offset)[fits], kind="stable")].tolist()


def _by_rows(heads: list[int], starts: np.ndarray, radii: np.ndarray) -> list[int]:
    rows, top = {}, None
    for head in sorted(heads, key=lambda index: starts[index, 1]):
        if top is None or starts[head, 1] - starts[top, 1] > min(radii[head], radii[top]):
            top = head
        rows[head] = starts[top, 1], starts[head, 0]
    return sorted(heads, key=rows.__getitem__)
