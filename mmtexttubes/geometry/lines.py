"""Joining words that follow one another along a curve."""

from collections.abc import Iterable, Sequence

import numpy as np
import shapely

from mmtexttubes.geometry import curves

MAX_GAP = 3.5  # radii
MAX_OVERLAP = 1.5  # radii, or else half of the shorter word
MAX_OFFSET = 0.8  # radii by which a word may lie beside the curve
MAX_TURN = 1.0  # radians
MAX_GROWTH = 1.7
GUTTER = 1.2  # radii: a wider gap parts two columns, if the rows round it start at the same place
LINE_POINTS = 33

Chain = list[
    tuple[int, bool]
]  # for each word of a line, its index and whether the line runs against its tube


def join_words(tubes: np.ndarray) -> list[list[int]]:
    """The indices of each line's words, for `(N, P, 3)` tubes that run in their reading direction.

    Lines are ordered from the top down, and those that start level with each other from left to right.
    """
    if not len(tubes):
        return []
    radii = curves.mean_radius(tubes)
    lines = {chain[0]: chain for chain in _follow(len(tubes), _links(tubes, radii))}
    return [lines[head] for head in _by_rows(sorted(lines), tubes[:, 0], radii)]


def chain_words(tubes: np.ndarray) -> list[Chain]:
    """The lines of `(N, P, 3)` tubes that may each run either way."""
    count, both = len(tubes), np.concatenate([tubes, curves.reverse(tubes)])
    links = [
        pair
        for a, b in _links(both, curves.mean_radius(both))
        if a % count < b % count
        for pair in ((a, b), ((b + count) % (2 * count), (a + count) % (2 * count)))
    ]
    chains = _follow(2 * count, links)  # each line, once in each direction
    once = (chain for chain in chains if min(chain, key=lambda index: index % count) < count)
    return [[(index % count, index >= count) for index in chain] for chain in once]


def line_tube(tubes: np.ndarray, chain: Chain) -> np.ndarray:
    """One tube through the words, thick enough for the taller ones."""
    words = [curves.reverse(tubes[index]) if against else tubes[index] for index, against in chain]
    parts = [words[0]]
    for word in words[1:]:
        ahead = (word[:, :2] - parts[-1][-1, :2]) @ curves.unit(word[len(word) // 2] - word[0]) > 0
        parts.append(word[min(ahead.argmax() if ahead.any() else len(word), len(word) - 1) :])
    tube = curves.resample(np.concatenate(parts), LINE_POINTS)
    if len(words) > 1:
        places = np.linspace(-1, 1, LINE_POINTS)
        trend = np.polyval(np.polyfit(places, tube[:, 2], 1), places)
        tube[:, 2] = (trend + np.quantile(tube[:, 2] - trend, 0.8)).clip(min=0.5)
    return tube


def _follow(count: int, links: Iterable[Sequence[int]]) -> list[list[int]]:
    """Chains from links, the best first. A ring stays open at its widest gap, which comes last."""
    following: dict[int, int] = {}
    heads = set(range(count))
    far_end = list(range(count))  # for the first and last word of a line, the other one
    for before, after in links:
        if before not in following and after in heads and far_end[before] != after:
            following[before] = after
            heads.remove(after)
            first, last = far_end[before], far_end[after]
            far_end[first], far_end[last] = last, first
    chains = [[head] for head in sorted(heads)]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains


def _near(points: np.ndarray, others: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """`(2, pairs)`: each point with the others that lie in a square of its reach."""
    squares = shapely.box(*(points - reaches[:, None]).T, *(points + reaches[:, None]).T)
    return shapely.STRtree(shapely.points(others)).query(squares)


def _links(tubes: np.ndarray, radii: np.ndarray) -> list[list[int]]:
    """Pairs of words of which the second could follow the first, the closest first."""
    starts, ends, lengths = tubes[:, 0, :2], tubes[:, -1, :2], curves.length(tubes)
    widest_gap, widest_overlap = MAX_GAP * MAX_GROWTH * radii, np.minimum(lengths / 2, 8 * radii)
    a, b = _near(ends, starts, np.maximum(widest_gap, widest_overlap))
    thirds = curves.unit(curves.segments(curves.resample(tubes, 4)))
    leaving, entering, radius = thirds[a, -1], thirds[b, 0], (radii[a] + radii[b]) / 2
    # On a circle, the chord across the gap has the mean of the two directions.
    heading, step = curves.unit(leaving + entering), (starts[b] - ends[a]) / radius[:, None]
    gap, offset = curves.dot(step, heading), abs(curves.cross(step, heading))
    overlap = np.maximum(MAX_OVERLAP, np.minimum(lengths[a], lengths[b]) / (2 * radius))
    advances = curves.dot(tubes[b, tubes.shape[1] // 2, :2] - ends[a], heading) > -0.2 * radius
    fits = (a != b) & (gap > -overlap) & advances & (gap < MAX_GAP) & (offset < MAX_OFFSET)
    fits &= curves.dot(leaving, entering) > np.cos(MAX_TURN)
    fits &= abs(np.log(radii[a] / radii[b])) < np.log(MAX_GROWTH)
    first = np.setdiff1d(np.arange(len(tubes)), b[fits & (gap < GUTTER)])  # words with none close before them
    fits &= (gap < GUTTER) | ~np.isin(b, first[_flush(starts[first], thirds[first, 0], radii[first])])
    return np.column_stack([a, b])[fits][np.argsort((abs(gap) + 2 * offset)[fits], kind="stable")].tolist()


def _flush(starts: np.ndarray, headings: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Which words have at least two more above or below them that start at the same place."""
    a, b = _near(starts, starts, 10 * radii)
    level = (abs(curves.dot(starts[b] - starts[a], headings[a])) < 0.7 * radii[a]) & (a != b)
    return np.bincount(a, level & (curves.dot(headings[a], headings[b]) > 0.98), len(starts)) >= 2


def _by_rows(heads: list[int], starts: np.ndarray, radii: np.ndarray) -> list[int]:
    rows, top = {}, None
    for head in sorted(heads, key=lambda index: starts[index, 1]):
        if top is None or starts[head, 1] - starts[top, 1] > min(radii[head], radii[top]):
            top = head
        rows[head] = starts[top, 1], starts[head, 0]
    return sorted(heads, key=rows.__getitem__)
