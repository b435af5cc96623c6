"""Score any detector's output against labels."""

import json
from dataclasses import asdict
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from mmtexttubes.errors import UserError
from mmtexttubes.evaluation.comparison import Side, compare
from mmtexttubes.evaluation.protocols import PROTOCOLS
from mmtexttubes.evaluation.scoring import Scorer
from mmtexttubes.evaluation.subsets import curved_flags
from mmtexttubes.evaluation.transcriptions import score_reading
from mmtexttubes.files import atomic
from mmtexttubes.formats.alignment import align
from mmtexttubes.formats.cleaning import clean
from mmtexttubes.formats.images import write_image
from mmtexttubes.formats.labels import Instance, LabelSet
from mmtexttubes.formats.pairing import base_name
from mmtexttubes.formats.pictures import backdrop, find_pictures, picture_source
from mmtexttubes.formats.reading import read_labels
from mmtexttubes.formats.sources import is_single_file
from mmtexttubes.visualization.draw import GREEN, GREY
from mmtexttubes.visualization.panels import ORANGE, RED, draw_panel

STRICTER_IOUS = (0.6, 0.7, 0.75, 0.8, 0.9)


def evaluate(
    truth: str | Path,
    detections: str | Path,
    *,
    format: str | None = None,
    detection_format: str | None = None,
    protocol: str = "voc",
    threshold: float | None = None,
    count_ignored: bool = False,
    label_edition: str | None = None,
    images: str | Path | None = None,
    out: str | Path | None = None,
    worst: int = 8,
    seed: int = 0,
) -> dict[str, Any]:
    """Return the figures of `mmtexttubes evaluate`, whose options these are."""
    if protocol not in PROTOCOLS:
        raise UserError(f"unknown protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")
    labels, found = _read_sides(truth, detections, format, detection_format)
    has_scores = _has_scores(found.instances, threshold)
    scorer = _scorer(labels, found, protocol, count_ignored)
    if not scorer.truths:
        raise UserError(f"{truth} holds no legible polygon to score against")
    curve = scorer.curve()
    picked = has_scores and threshold is None
    threshold = scorer.best_threshold(curve) if picked else threshold
    cut = -np.inf if threshold is None else threshold
    curved = curved_flags(scorer.comparison.truths.shapes, scorer.comparison.truths.counted)
    counts = scorer.per_image(cut)
    errors = counts[:, 1] - counts[:, 0] + counts[:, 3] - counts[:, 2]
    ranked = [int(i) for i in np.argsort(-errors, kind="stable")[: max(worst, 0)] if errors[i] > 1e-9]
    texts = [[instance.text for instance in side.instances] for side in (labels, found)]
    figures: dict[str, Any] = {
        "protocol": protocol,
        "protocol_title": scorer.protocol.title,
        "count_ignored": count_ignored,
        "label_edition": label_edition or labels.edition,
        "threshold": threshold,
        "threshold_picked_on_scored_set": picked,
        "images": len(labels.images),
        "truths": scorer.truths,
        "curved_truths": int(curved.sum()),
        "detections": int(counts[:, 1].sum()),
        "matched": int(np.count_nonzero(scorer.credits(cut)[0])),
        **scorer.figures(cut),
        "hmean_interval": scorer.interval(cut, abs(seed)),
        "average_precision": curve.average_precision if has_scores else None,
        **scorer.recalls(cut, curved),
        "hmean_at_iou": {
            str(iou): Scorer(scorer.comparison, scorer.protocol, min_iou=iou).figures(cut)["hmean"]
            for iou in STRICTER_IOUS
            if scorer.protocol.uses_iou
        },
        "reading": score_reading(scorer, cut, texts[0], texts[1]),
        "worst_images": [
            {"image": labels.images[i].name, "errors": round(float(errors[i]), 1)} for i in ranked
        ],
        "pictures": [],
    }
    if out:
        from mmtexttubes.visualization.plots import plot_pr_curves

        paths = [
            Path(out, "pr-curve.png"),
            *(Path(out, f"worst-image-{n + 1:02}.jpg") for n in range(len(ranked))),
        ]
        plot_pr_curves(paths[0], {Path(detections).name: curve}, describe_rules(figures))
        with atomic(Path(out, "pr-curve.json")) as file:
            file.write_text(json.dumps(curve.as_json()))
        _draw_worst(dict(zip(ranked, paths[1:])), labels, found, scorer, cut, picture_source(truth, images))
        figures["pictures"] = list(map(str, paths))
    return figures | {"notes": [asdict(note) for note in labels.notes + found.notes]}


def describe_rules(figures: dict[str, Any]) -> str:
    edition = figures["label_edition"]
    rules = (
        f"{figures['protocol_title']}; ### {'counted as text' if figures['count_ignored'] else 'left out'}"
    )
    return rules + (f"; {edition} edition of CTW-1500's labels" if edition else "")


def _read_sides(
    truth: str | Path, detections: str | Path, format: str | None, detection_format: str | None
) -> tuple[LabelSet, LabelSet]:
    labels, found = read_labels(truth, format), read_labels(detections, detection_format, detections=True)
    clean(labels)
    clean(found)
    # Two files that the user named, where one does not say which image it is about, are about the same.
    sides = (truth, labels), (detections, found)
    single = all(is_single_file(source) and len(side.images) == 1 for source, side in sides)
    align(labels, found, single and any(side.images[0].name == Path(source).name for source, side in sides))
    return labels, found


def _has_scores(detections: list[Instance], threshold: float | None) -> bool:
    unscored = [instance for instance in detections if instance.score is None]
    if 0 < len(unscored) < len(detections):
        raise UserError(f"{unscored[0].where} has no score, though other detections have")
    if threshold is not None and (unscored or not np.isfinite(threshold)):
        raise UserError("--threshold needs a finite number, and detections with scores")
    return bool(detections) and not unscored


def _scorer(labels: LabelSet, found: LabelSet, protocol: str, count_ignored: bool) -> Scorer:
    truths, detections = (
        Side.of([[instance.polygon for instance in image.instances] for image in side.images])
        for side in (labels, found)
    )
    precision = np.float32 if protocol == "mmocr" else np.float64  # MMOCR rounds scores before it cuts them.
    scores = np.array([instance.score or 0 for instance in found.instances], precision)
    ignored = [truth.ignored or (truth.dont_care and protocol == "deteval") for truth in labels.instances]
    flags = None if count_ignored else np.array(ignored, bool)
    return Scorer(compare(truths, detections, scores), PROTOCOLS[protocol], flags)


def _draw_worst(
    paths: dict[int, Path], labels: LabelSet, found: LabelSet, scorer: Scorer, cut: float, source: str | Path
) -> None:
    pictures, _ = find_pictures(labels, source)
    c, kept = scorer.comparison, scorer.kept(cut)
    hit, right = (credit > 0 for credit in scorer.credits(cut))
    truths, detections = ([instance.polygon for instance in side.instances] for side in (labels, found))
    for index, path in paths.items():
        here, there, image = c.truths.image == index, c.detections.image == index, labels.images[index]
        layers = [
            ("ignored", GREY, list(compress(truths, here & ~c.truths.counted))),
            ("right", GREEN, list(compress(detections, there & right))),
            ("false alarm", ORANGE, list(compress(detections, there & kept & ~right))),
            ("missed", RED, list(compress(truths, here & c.truths.counted & ~hit))),
        ]
        write_image(
            path, draw_panel(backdrop(image, pictures[index], labels.notes), layers, base_name(image.name))
        )
