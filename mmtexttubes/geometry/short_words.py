"""Laying the tubes of very short words along their line."""

import numpy as np
from scipy.spatial import KDTree

from mmtexttubes.geometry import curves

STUBBY = 1.4  # length over width, under which an outline alone does not show how its text runs
MAX_LETTERS = 2  # nor does that of a word this short
NEAR = 3.0  # the distance of a neighbour, in the word's own sizes


def align_short_words(tubes: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """One image's `(N, P, 3)` tubes, with those of short words running as the nearest long word does, or level.

    The fit gives a letter that is taller than wide an upright axis, and a wide one a level axis, which no
    detector can tell apart. `letters` counts each word's characters, and is 0 where they are unknown.
    """
    length, radius = curves.length(tubes), curves.mean_radius(tubes)
    short = (length < STUBBY * 2 * radius) | (
        (letters > 0) & (letters <= MAX_LETTERS) & (length < 8 * radius)
    )
    centres, axes = tubes[:, tubes.shape[1] // 2, :2], curves.unit(tubes[:, -1] - tubes[:, 0])
    wanted = np.tile([1.0, 0], (len(tubes), 1))
    if not short.all():
        distance, nearest = KDTree(tubes[~short, :, :2].reshape(-1, 2)).query(centres)
        near = distance < NEAR * np.maximum(length, 2 * radius)
        wanted[near] = curves.tangents(tubes[~short]).reshape(-1, 2)[nearest[near]]
    across = short & (abs(curves.dot(axes, wanted)) < abs(curves.cross(axes, wanted)))
    steps = np.linspace(-1, 1, tubes.shape[1])[:, None] * (curves.turn(axes) * radius[:, None])[:, None]
    turned = np.dstack([centres[:, None] + steps, np.broadcast_to(length[:, None] / 2, steps.shape[:2])])
    return np.where(across[:, None, None], curves.rightwards(turned), tubes).astype(tubes.dtype)
