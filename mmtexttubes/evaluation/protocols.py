"""The rules that decide which detections are right.

A matcher takes a comparison, the detections kept by a threshold, and the IoU to exceed. It returns the
credit, from 0 to 1, of each truth and each detection.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mmtexttubes.evaluation.comparison import Comparison

Credits = tuple[np.ndarray, np.ndarray]
AREA_RECALL, AREA_PRECISION, FRAGMENT_CREDIT = 0.7, 0.6, 0.8  # DetEval, as Total-Text's authors set it


def voc_pairs(c: Comparison, kept: np.ndarray, min_iou: float) -> tuple[np.ndarray, np.ndarray]:
    """Each detection claims the truth that it overlaps most, and the highest score gets it."""
    iou = c.iou
    pairs = np.flatnonzero((iou > min_iou) & kept[c.d])
    pairs = pairs[np.argsort(-iou[pairs], kind="stable")]
    pairs = pairs[np.unique(c.d[pairs], return_index=True)[1]]
    order = np.lexsort((-iou[pairs], -c.scores[c.d[pairs]]))
    pairs = pairs[order]
    pairs = pairs[np.unique(c.t[pairs], return_index=True)[1]]
    return c.t[pairs], c.d[pairs]


def match_voc(c: Comparison, kept: np.ndarray, min_iou: float) -> Credits:
    truths, detections = _no_credit(c)
    t, d = voc_pairs(c, kept, min_iou)
    truths[t] = detections[d] = 1
    return truths, detections


def match_in_order(c: Comparison, kept: np.ndarray, min_iou: float) -> Credits:
    """MMOCR's and ICDAR's rule: each truth in turn takes the first free detection that overlaps it enough."""
    truths, detections = _no_credit(c)
    pairs = (c.iou > min_iou) & kept[c.d]
    t, d = c.t[pairs], c.d[pairs]
    alone = (np.bincount(t)[t] == 1) & (np.bincount(d)[d] == 1)
    truths[t[alone]] = detections[d[alone]] = 1
    for truth, detection in zip(t[~alone], d[~alone]):
        if not truths[truth] and not detections[detection]:
            truths[truth] = detections[detection] = 1
    return truths, detections


def match_deteval(c: Comparison, kept: np.ndarray, min_iou: float) -> Credits:
    """One to one, then a truth split among detections, then truths merged in a detection. No IoU is used."""
    truths, detections = _no_credit(c)
    pairs = kept[c.d]
    t, d = c.t[pairs], c.d[pairs]
    recall = np.round(c.shared[pairs] / c.truths.areas[t], 2)
    precision = np.round(c.shared[pairs] / c.detections.areas[d], 2)

    def exclusive(good: np.ndarray) -> np.ndarray:
        return good & (np.bincount(t, good)[t] == 1) & (np.bincount(d, good)[d] == 1)

    single = exclusive(recall > AREA_RECALL) & np.isin(t, t[exclusive(precision > AREA_PRECISION)])
    truths[t[single]] = detections[d[single]] = 1
    whole = (recall >= AREA_RECALL) & (precision >= AREA_PRECISION)
    _match_fragments(t, d, truths, detections, recall, precision, AREA_RECALL, whole)
    _match_fragments(d, t, detections, truths, precision, recall, AREA_PRECISION, whole)
    return truths, detections


def _match_fragments(
    one: np.ndarray,
    many: np.ndarray,
    one_credit: np.ndarray,
    many_credit: np.ndarray,
    covered: np.ndarray,
    inside: np.ndarray,
    enough: float,
    whole: np.ndarray,
) -> None:
    """Credit each unmatched polygon of one side that is `covered` by fragments lying `inside` it."""
    meets_several = np.bincount(one, covered > 0)[one] >= 2
    pairs = np.flatnonzero(meets_several & (inside >= AREA_PRECISION) & (one_credit[one] == 0))
    pairs = pairs[np.argsort(one[pairs], kind="stable")]
    for group in np.split(pairs, np.flatnonzero(np.diff(one[pairs])) + 1):
        earned = many_credit[many[group]]
        free = group[earned == 0]
        if whole[free[0]] if len(free) == 1 else covered[free].sum() >= enough:
            one_credit[one[free[0]]] = many_credit[many[free]] = 1 if len(free) == 1 else FRAGMENT_CREDIT


def _no_credit(c: Comparison) -> Credits:
    return np.zeros(len(c.truths.areas)), np.zeros(len(c.detections.areas))


@dataclass(frozen=True)
class Protocol:
    title: str
    match: Callable[[Comparison, np.ndarray, float], Credits]
    slack: float = 0  # what its official script adds to a detection's area in the test against ignored truths
    by_score: bool = False  # whether lowering the threshold leaves earlier matches as they are
    uses_iou: bool = True
    thresholds: tuple[float, ...] = ()  # the only ones it may pick from


PROTOCOLS = {
    "voc": Protocol("polygon PASCAL VOC, IoU > 0.5", match_voc, by_score=True),
    "mmocr": Protocol(
        "MMOCR's HmeanIOU, IoU > 0.5",
        match_in_order,
        1e-5,
        thresholds=tuple(np.arange(0.3, 0.9, 0.1).tolist()),
    ),
    "deteval": Protocol("Total-Text's DetEval, tr 0.7, tp 0.6", match_deteval, 1, uses_iou=False),
}
