"""How well the detections' text agrees with the truth's."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from mmtexttubes.evaluation.protocols import voc_pairs
from mmtexttubes.evaluation.scoring import MATCH_IOU, Scorer, hmean, ratio


def score_reading(
    scorer: Scorer, threshold: float, truths: Sequence[str | None], readings: Sequence[str | None]
) -> dict[str, float] | None:
    """Score the text of one-to-one matches at IoU > 0.5. None unless both sides carry text."""
    comparison, kept = scorer.comparison, scorer.kept(threshold)
    transcribed = comparison.truths.counted & np.array([bool(text) for text in truths], bool)
    if not transcribed.any() or not any(readings):
        return None
    t, d = voc_pairs(comparison, kept, MATCH_IOU)
    pairs = [(_composed(truths[i]), _composed(readings[j])) for i, j in zip(t, d) if transcribed[i]]
    folded = [(_folded(truth), _folded(reading)) for truth, reading in pairs]
    right = sum(truth == reading for truth, reading in folded)
    # A detection that matches a truth without a transcription is neither right nor wrong.
    precision, recall = ratio(right, kept.sum() - len(t) + len(pairs)), ratio(right, transcribed.sum())
    sums = {
        "word_accuracy": right,
        "exact_word_accuracy": sum(truth == reading for truth, reading in pairs),
        "edit_distance": sum(Levenshtein.distance(*pair) for pair in folded),
        "normalised_edit_distance": sum(Levenshtein.normalized_distance(*pair) for pair in folded),
    }
    return {name: float(ratio(total, len(pairs))) for name, total in sums.items()} | {
        "matched_words": len(pairs),
        "end_to_end_precision": float(precision),
        "end_to_end_recall": float(recall),
        "end_to_end_hmean": float(hmean(precision, recall)),
    }


def _composed(text: str | None) -> str:
    return unicodedata.normalize("NFC", text or "")


def _folded(text: str) -> str:
    """Letters, marks and digits in one case; or, for a word such as '&', all of it."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return "".join(character for character in text if unicodedata.category(character)[0] in "LMN") or text
