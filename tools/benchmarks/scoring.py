"""Time TubeMetric beside MMOCR's HmeanIOUMetric, and alone on ever more crowded images.

usage: python tools/benchmarks/scoring.py [TRUTH DETECTIONS]

Without files it scores generated polygons. Detections that lack scores are given random ones.
"""

import sys
import time

import numpy as np
from mmengine.logging import MMLogger

from mmtexttubes.evaluation.metric import TubeMetric
from mmtexttubes.formats.alignment import align
from mmtexttubes.formats.reading import read_labels

RANDOM = np.random.default_rng(0)


def sample(truths, ignored, detections, scores):
    return dict(
        gt_instances=dict(polygons=[p.ravel() for p in truths], ignored=np.array(ignored, bool)),
        pred_instances=dict(polygons=[p.ravel() for p in detections], scores=np.array(scores)),
    )


def generated(count):
    """A page of slightly bent words that touch their neighbours, each detected a little off."""
    x = np.linspace(0, 100, 5)
    truths = []
    for index in range(count):
        top = np.stack([x, RANDOM.choice([0, 8]) * np.sin(x / 32)], 1) + np.multiply(
            divmod(index, 40), (105, 30)
        )
        truths.append(np.concatenate([top, np.add(top[::-1], (0, 24))]) + RANDOM.normal(0, 0.3, (10, 2)))
    detections = [polygon + RANDOM.normal(0, 4, 2) for polygon in truths]
    return sample(truths, RANDOM.random(count) < 0.1, detections, RANDOM.uniform(0.3, 1, count))


def from_files(truth_path, detections_path):
    truth, found = read_labels(truth_path), read_labels(detections_path, detections=True)
    align(truth, found)
    return [
        sample(
            [instance.polygon for instance in labelled.instances],
            [instance.ignored for instance in labelled.instances],
            [instance.polygon for instance in detected.instances],
            [RANDOM.uniform(0.3, 1) if i.score is None else i.score for i in detected.instances],
        )
        for labelled, detected in zip(truth.images, found.images)
    ]


def seconds(metric, samples):
    start = time.process_time()
    for one in samples:
        metric.process(None, [one])
    metric.evaluate(len(samples))
    return time.process_time() - start


def main():
    from mmocr.evaluation import HmeanIOUMetric

    MMLogger.get_instance("benchmark", log_level="ERROR")
    samples = (
        from_files(*sys.argv[1:]) if sys.argv[1:] else [generated(RANDOM.integers(1, 17)) for _ in range(300)]
    )
    peer = min(seconds(HmeanIOUMetric(), samples) for _ in range(3))
    print(f"{len(samples)} images, best of 3, CPU seconds\n  HmeanIOUMetric      {peer:.3f}")
    metrics = [TubeMetric() for _ in range(3)]
    for name in ("first pass", "later passes"):
        ours = min(seconds(metric, samples) for metric in metrics)
        print(f"  ours, {name:<13} {ours:.3f}  {peer / ours:.1f}x")
    print("One image, first pass")
    for count in (250, 500, 1000, 2000, 4000):
        page = [generated(count)]
        print(f"  {count:>5} instances     {min(seconds(TubeMetric(), page) for _ in range(3)):.3f}")


if __name__ == "__main__":
    main()
