"""An L1 loss between points at the same fraction of arc length."""

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmtexttubes.geometry import curves


def tolerances(tubes: Tensor) -> tuple[Tensor, Tensor]:
    """`(..., 1)` each: moves along and across a tube that cost about the same overlap."""
    radius = curves.mean_radius(tubes).clamp(min=1e-3)[..., None]
    return 0.5 * radius + 0.15 * curves.length(tubes)[..., None], radius


@MODELS.register_module()
class MatchedL1Loss(nn.Module):
    """Errors along the true axis, across it and in radius, in the better of its two directions.

    It is called like `TubeLoss`, and like it does not depend on how the truth is parametrised.
    """

    def __init__(self, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, pred: Tensor, truth: Tensor) -> dict[str, Tensor]:
        precision = torch.promote_types(pred.dtype, torch.float32)
        pred, truth = pred.to(precision), curves.resample(truth.to(precision), pred.shape[-2])
        along, across = tolerances(truth)
        both = torch.stack([pred, pred.flip(-2)])
        offsets, directions = both - truth, curves.tangents(truth)
        errors = (
            (curves.dot(offsets, directions).abs() / along).log1p()
            + (curves.cross(offsets, directions).abs() / across).log1p()
            + (both[..., 2].clamp(min=1e-3) / truth[..., 2].clamp(min=1e-3)).log().abs()
        )
        return {"loss_matched": self.loss_weight * errors.mean(-1).min(0).values}
