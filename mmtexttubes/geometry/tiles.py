"""Cutting a large image into overlapping tiles, and joining the tubes that their seams cut."""

import math
from collections.abc import Sequence

import numpy as np
import shapely

from mmtexttubes.geometry import curves
from mmtexttubes.geometry.images import Size
from mmtexttubes.geometry.overlap import overlaps
from mmtexttubes.geometry.suppress import polygon_nms
from mmtexttubes.geometry.tubes import Tubes

OVERLAP = 0.25  # of a tile's side, at least
EDGE = 1.5  # radii: a tube that ends this near a seam may go on beyond it
ASIDE = 0.7  # radii by which two views of one axis may differ
TRUST = 0.3  # the score by which a tube that was seen whole, or at a fitting scale, outranks one that was not
_PROBES = 65

Found = tuple[np.ndarray, np.ndarray]  # tubes (N, P, 3) and scores (N,)


def _count(extent: int, side: int, overlap: float) -> int:
    return math.ceil((extent - overlap) / (side - overlap)) if extent > side else 1


def tile_boxes(size: Size, tile: Size, overlap: float) -> np.ndarray:
    """`(T, 4)`: the left, top, right and bottom of evenly spread tiles, all of one size."""
    xs, ys = (np.linspace(0, max(0, e - side), _count(e, side, overlap)) for e, side in zip(size, tile))
    corners = np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2).round().astype(int)
    ends = np.minimum(corners + tile, size)
    return np.hstack([corners, ends])


def snug_tile(size: Size, tile: Size, overlap: float) -> Size:
    """The smallest tile of which as many cover the image."""
    width, height = (
        math.ceil((e - overlap) / _count(e, side, overlap) + overlap) for e, side in zip(size, tile)
    )
    return width, height


def stitch(views: Sequence[Found], boxes: np.ndarray, overlap: float, points: int) -> Found:
    """One set of tubes with so many points, from those of each tile, given in the tile's pixels."""
    owners = np.repeat(np.arange(len(views)), [len(scores) for _, scores in views])
    tubes = np.concatenate([curves.resample(tubes, points) for tubes, _ in views])
    scores = np.concatenate([scores for _, scores in views])
    tubes = tubes + np.pad(boxes[owners, :2], ((0, 0), (0, 1)))[:, None]
    cut, outdone = _cuts(tubes, boxes, owners)
    tubes, scores, cut, owners = (column[~outdone] for column in (tubes, scores, cut, owners))

    pieces = dict(enumerate(curves.resample(tubes, _PROBES)))
    parent = np.arange(len(tubes))
    shapes = Tubes(tubes).to_shapes()
    a, b, shared = overlaps(shapes[cut], shapes)
    for first, second in np.column_stack([np.flatnonzero(cut)[a], b])[np.argsort(-shared)]:
        one, other = parent[first], parent[second]
        if one == other or owners[first] == owners[second]:
            continue
        if (joined := _splice(pieces[one], pieces[other], overlap)) is not None:
            pieces[one], scores[one] = joined, max(scores[one], scores[other])
            parent[parent == other] = one
            del pieces[other]
    tubes = curves.resample(np.reshape(list(pieces.values()), (-1, _PROBES, 3)), points)
    scores = scores[list(pieces)]

    # Of two rivals, one that was seen whole is better than one that a seam cut.
    kept = polygon_nms(Tubes(tubes).to_shapes(), scores - TRUST * cut[list(pieces)], 0.5)
    return tubes[kept].astype(np.float32), scores[kept]


def merge_scales(far: Found, near: Found, well_seen: float) -> Found:
    """One set from two looks at a picture. The distant one answers for text whose radius is `well_seen` or more.

    That is unless it is unsure and the near one has better, or it takes a block of small print for one word.
    """
    tubes = np.concatenate([curves.resample(far[0], near[0].shape[1]), near[0]]).astype(np.float32)
    scores, count = np.append(far[1], near[1]), len(far[1])
    shapes, radii = Tubes(tubes).to_shapes(), curves.mean_radius(tubes)
    a, b, shared = overlaps(shapes[:count], shapes[count:])
    smaller = 2.5 * radii[count + b] < radii[a]
    block = np.bincount(a, shared * smaller * (near[1][b] > 0.5), count) > 0.3 * shapely.area(shapes[:count])
    trusted = (radii[:count] >= well_seen) & ~block
    taken = np.flatnonzero(np.append(trusted, np.ones(len(near[1]))))
    kept = taken[polygon_nms(shapes[taken], scores[taken] + TRUST * (taken < count), 0.5)]
    return tubes[kept], scores[kept]


def _cuts(tubes: np.ndarray, boxes: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which tubes reach a seam, and which of them the tile beyond that seam sees all of, and more."""
    bounds, slack = curves.bounds(tubes), EDGE * curves.mean_radius(tubes)
    cut, outdone = np.zeros((2, len(tubes)), bool)
    for axis in (0, 1):
        starts, stops = np.unique(boxes[:, axis]), np.unique(boxes[:, axis + 2])
        place = np.searchsorted(starts, boxes[owners, axis])
        low, high = bounds[:, axis] - slack, bounds[:, axis + 2] + slack
        before, after = (place > 0) & (low < starts[place]), (place < len(starts) - 1) & (high > stops[place])
        cut |= before | after
        outdone |= before & (high < stops[place - 1]) | after & (low > np.roll(starts, -1)[place])
    return cut, outdone


def _splice(a: np.ndarray, b: np.ndarray, overlap: float) -> np.ndarray | None:
    """One tube, if the two run along each other for long enough to be the same text."""
    radii, lengths = curves.mean_radius(np.stack([a, b])), curves.length(np.stack([a, b]))
    if radii.max() > 1.6 * radii.min():
        return None
    on_b, on_a = (curves.distance_to_axis(p[:, :2], q)[0] < ASIDE * radii.mean() for p, q in ((a, b), (b, a)))
    if on_a.all() or on_b.all():
        return a if lengths[0] > lengths[1] else b
    enough = 0.4 * min(overlap, *lengths)
    for first, tail in (a, on_b), (a[::-1], on_b[::-1]):
        for second, head in (b, on_a), (b[::-1], on_a[::-1]):
            counts = np.array([tail[::-1].argmin(), head.argmin()])
            # Each is least sure at its cut end, so they meet half-way.
            leaving, entering = first[: _PROBES - counts[0] // 2], second[counts[1] // 2 :]
            heading = curves.tangents(leaving)[-1]
            meet = curves.norm(leaving[-1] - entering[0]) < 2 * (radii.mean() + lengths.sum() / _PROBES)
            if (
                (counts * lengths / (_PROBES - 1) >= enough).all()
                and meet
                and heading @ curves.tangents(entering)[0] > 0.7
            ):
                ahead = (entering[:, :2] - leaving[-1, :2]) @ heading > 0
                return curves.resample(np.concatenate([leaving, entering[ahead.argmax() :]]), _PROBES)
    return None
