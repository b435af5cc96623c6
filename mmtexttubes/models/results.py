"""Detections in the structures of MMDetection and MMOCR."""

from typing import Any

import numpy as np
import torch
from mmengine.structures import InstanceData
from torch import Tensor

from mmtexttubes.geometry.suppress import Detections, finalize
from mmtexttubes.geometry.warp import scaling, warp_tubes


def to_instances(found: Detections) -> InstanceData:
    boxes = np.array([[*p.min(0), *p.max(0)] for p in found.polygons], np.float32).reshape(-1, 4)
    return InstanceData(
        scores=torch.from_numpy(found.scores),
        polygons=[polygon.astype(np.float32).ravel() for polygon in found.polygons],
        tubes=found.tubes,
        bboxes=torch.from_numpy(boxes),
        labels=torch.zeros(len(boxes), dtype=torch.long),
    )


def collect(
    tubes: Tensor, scores: Tensor, samples: list[Any], cfg: dict, rescale: bool
) -> list[InstanceData]:
    """Padded `(B, K, P, 3)` tubes to each image's final instances, in its original pixels if `rescale`."""
    results = []
    for candidates, confidences, sample in zip(tubes.detach().cpu(), scores.detach().cpu(), samples):
        x, y = sample.get("scale_factor", (1, 1)) if rescale else (1, 1)
        candidates = candidates.numpy()
        is_outline = candidates.shape[-1] == 2
        candidates = candidates / (x, y) if is_outline else warp_tubes(candidates, scaling(1 / x, 1 / y))
        found = finalize(candidates, confidences.numpy(), cfg["score_thr"], cfg.get("polygon_nms", 0.5))
        results.append(to_instances(found))
    return results
