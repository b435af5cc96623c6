"""The order in which people read lines: columns first, then rows."""

from collections.abc import Sequence

import numpy as np

from mmtexttubes.geometry import curves
from mmtexttubes.scripts import is_mostly_right_to_left

PROSE = 8  # letters in a line, from which a column is taken for running text and not for part of a table
MIN_ROWS = 2


def reading_order(lines: Sequence[np.ndarray], texts: Sequence[str]) -> list[int]:
    """The order of lines, each given as its `(words, P, 3)` tubes that run the way that the letters are set.

    The page is first turned so that most lines are level. Columns of Chinese or Japanese are then rows too.
    """
    if not lines:
        return []
    chords = np.array([line[-1, -1, :2] - line[0, 0, :2] for line in lines])
    angles = np.arctan2(chords[:, 1], chords[:, 0])
    turns = angles[:, None] - angles[:200]
    agreement = (np.cos(turns) > 0.97).T @ curves.norm(chords)
    ahead = curves.unit(chords[np.cos(angles - angles[agreement.argmax()]) > 0.97].sum(0))
    if agreement.max() < 0.6 * curves.norm(chords).sum():
        ahead = np.array([1.0, 0])
    across = -ahead if is_mostly_right_to_left(" ".join(texts)) else ahead
    frame = np.column_stack([across, [-ahead[1], ahead[0]]])
    boxes = np.array([_box(line, frame) for line in lines])
    letters = np.array([sum(map(str.isalpha, text)) + sum(ord(c) > 0x2E7F for c in text) for text in texts])
    order, waiting = [], [np.arange(len(lines))]
    while waiting:
        block = waiting.pop()
        if parts := _columns(block, boxes, letters) or _sections(block, boxes):
            waiting += parts[::-1]
        else:
            order += _by_rows(block, boxes)
    return order


def _box(line: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Left, top, right and bottom, at half the letters' height so that close rows stay apart."""
    points, reach = line[..., :2].reshape(-1, 2) @ frame, np.array([0, line[..., 2].mean() / 2])
    return np.concatenate([points.min(0) - reach, points.max(0) + reach])


def _apart(block: np.ndarray, boxes: np.ndarray, axis: int) -> list[np.ndarray]:
    """The block, cut wherever a clear gap runs all the way across this axis."""
    block = block[boxes[block, axis].argsort(kind="stable")]
    reached = np.maximum.accumulate(boxes[block, axis + 2])
    return np.split(block, 1 + np.flatnonzero(boxes[block[1:], axis] > reached[:-1]))


def _columns(block: np.ndarray, boxes: np.ndarray, letters: np.ndarray) -> list[np.ndarray]:
    """Its columns, unless they are those of a table or a receipt, which is read row by row."""
    parts = _apart(block, boxes, 0)
    prose = [len(part) >= MIN_ROWS and np.median(letters[part]) >= PROSE for part in parts]
    held = sum(len(part) for part, flag in zip(parts, prose) if flag)
    return parts if sum(prose) > 1 and held > 0.8 * len(block) else []


def _sections(block: np.ndarray, boxes: np.ndarray) -> list[np.ndarray]:
    """Runs of rows that share a gutter, and the headings and other rows between them."""
    sections: list[np.ndarray] = []
    for row in _apart(block, boxes, 1):
        if sections and len(_apart(joined := np.append(sections[-1], row), boxes, 0)) > 1:
            sections[-1] = joined
        else:
            sections.append(row)
    return sections if len(sections) > 1 else []


def _by_rows(block: np.ndarray, boxes: np.ndarray) -> list[int]:
    middles, reaches = boxes[:, 1::2].mean(1), boxes[:, 3] - boxes[:, 1]
    places, top = {}, None
    for line in sorted(block.tolist(), key=middles.__getitem__):
        if top is None or middles[line] - middles[top] > min(reaches[line], reaches[top]):
            top = line
        places[line] = middles[top], boxes[line, 0]
    return sorted(places, key=places.__getitem__)
