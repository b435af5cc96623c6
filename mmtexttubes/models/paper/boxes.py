"""Boxes `(..., 4)` as left, top, right and bottom: overlap, coding, assignment and sampling for a batch."""

import math
from typing import Any

import torch
from torch import Tensor

from mmtexttubes.geometry import curves
from mmtexttubes.models.layers.select import draw, take
from mmtexttubes.models.truth import Truth

IGNORED_SHARE = 0.5
MAX_GROWTH = math.log(1000 / 16)


def centre_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=1e-2)


def box_overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """`(..., K, L)` each: the IoU, and the share of each box of `a` that lies in each box of `b`."""
    ax, ay, aX, aY = a[..., :, None, :].unbind(-1)
    bx, by, bX, bY = b[..., None, :, :].unbind(-1)
    shared = (aX.minimum(bX) - ax.maximum(bx)).clamp(min=0) * (aY.minimum(bY) - ay.maximum(by)).clamp(min=0)
    area = ((aX - ax) * (aY - ay)).clamp(min=1e-6)
    return shared / (area + (bX - bx) * (bY - by) - shared), shared / area


def encode(boxes: Tensor, targets: Tensor, coder: Any) -> Tensor:
    """As `DeltaXYWHBBoxCoder`, which copies its constants to the device at each call."""
    (centre, size), (to_centre, to_size) = centre_and_size(boxes), centre_and_size(targets)
    deltas = torch.cat([(to_centre - centre) / size, (to_size / size).log()], -1).unbind(-1)
    return torch.stack([(d - mean) / std for d, mean, std in zip(deltas, coder.means, coder.stds)], -1)


def decode(boxes: Tensor, deltas: Tensor, coder: Any, sizes: Tensor) -> Tensor:
    """The inverse of `encode`, clipped to `(B, 2)` image sizes."""
    deltas = torch.stack(
        [d * std + mean for d, mean, std in zip(deltas.unbind(-1), coder.means, coder.stds)], -1
    )
    centre, size = centre_and_size(boxes)
    centre, half = (
        centre + deltas[..., :2] * size,
        size * deltas[..., 2:].clamp(-MAX_GROWTH, MAX_GROWTH).exp() / 2,
    )
    return torch.cat([centre - half, centre + half], -1).clamp(min=0).minimum(sizes.repeat(1, 2)[:, None])


def assign(boxes: Tensor, usable: Tensor, truth: Truth, assigner: Any) -> tuple[Tensor, Tensor, Tensor]:
    """`MaxIoUAssigner`'s rule, except that a box lying mostly in an ignored region is never a negative.

    Returns `(B, K)` each: positive, negative, and the slot of the assigned instance.
    """
    highest = torch.zeros_like(usable, dtype=torch.float32)
    slot = torch.zeros_like(usable, dtype=torch.long)
    rescued, hidden = slot - 1, torch.zeros_like(usable)
    for start, part in truth.chunks(boxes.shape[1]):
        ious, shares = box_overlaps(boxes, curves.bounds(part.tubes))
        ious = ious * (part.text[:, None] & usable[..., None])
        hidden = hidden | ((shares > IGNORED_SHARE) & part.ignored[:, None]).any(2)
        iou, index = ious.max(2)
        slot, highest = torch.where(iou > highest, start + index, slot), torch.maximum(iou, highest)
        if assigner.match_low_quality:
            # Each instance also claims its best boxes; of two claims the later wins.
            tops = ious.amax(1, keepdim=True)
            claims = (ious >= tops * (1 - 1e-6)) & (tops >= max(assigner.min_pos_iou, 1e-6))
            numbers = torch.arange(start, start + ious.shape[2], device=ious.device, dtype=torch.int32)
            rescued = torch.maximum(rescued, torch.where(claims, numbers, -1).amax(2))
    positive = (highest >= assigner.pos_iou_thr) | (rescued >= 0)
    negative = usable & (highest < assigner.neg_iou_thr) & ~positive & ~hidden
    return positive, negative, torch.where(rescued >= 0, rescued, slot)


def sample(
    boxes: Tensor, usable: Tensor, truth: Truth, assigner: Any, sampler: Any
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Assign, then sample as `RandomSampler` does, with the positives first.

    Returns for `(B, sampler.num)` slots the box's index, its true tube, and whether it is positive and real.
    """
    positive, negative, slot = assign(boxes, usable, truth, assigner)
    positives, is_positive = draw(positive.float(), int(sampler.num * sampler.pos_fraction))
    negatives, is_negative = draw(negative.float(), sampler.num)
    rank = torch.arange(negatives.shape[1], device=boxes.device) - is_positive.sum(1, keepdim=True)
    source = torch.where(rank < 0, rank - rank[:, :1], rank + positives.shape[1])
    indices = take(torch.cat([positives, negatives], 1), source)
    real = take(torch.cat([is_positive, is_negative], 1), source)
    return indices, take(truth.tubes, take(slot, indices)), rank < 0, real


def box_error(loss: Any, deltas: Tensor, boxes: Tensor, tubes: Tensor, coder: Any) -> Tensor:
    """`(B, K)`: MMDetection's regression loss against the bounds of the true tubes."""
    targets = encode(boxes, curves.bounds(tubes), coder)
    return loss(deltas, targets, reduction_override="none").sum(-1)
