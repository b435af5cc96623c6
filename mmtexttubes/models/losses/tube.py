"""The paper's tube loss: Equations 2 to 5."""

import torch
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmtexttubes.geometry import curves


def axis_similarities(pred: Tensor, truth: Tensor, sigma: Tensor, sigma_tan: float, samples: int) -> Tensor:
    """Equation 5: `(2, ...)`, S_abs and S_tan, as means over evenly spaced points of the predicted axis."""
    marks = curves.resample(pred[..., :2], samples + 1)
    points, directions = (marks[..., 1:, :] + marks[..., :-1, :]) / 2, curves.unit(curves.segments(marks))
    truth = truth[..., None, :, :]
    squares, _ = curves.project(points, truth)
    nearest, index = squares.min(-1, keepdim=True)
    # Two segments share the closest point at a corner; averaging them favours neither direction. The index
    # ensures one even where a compiler computes `squares` twice, with different rounding.
    chosen = index == torch.arange(squares.shape[-1], device=index.device)
    closest = (chosen | (squares <= nearest * (1 + 1e-6))).to(pred.dtype)
    sines = curves.cross(directions[..., None, :], curves.unit(curves.segments(truth)))
    s_abs = torch.exp(-nearest[..., 0] / (2 * sigma[..., None] ** 2))
    s_tan = (torch.exp(-(sines**2) / (2 * sigma_tan**2)) * closest).sum(-1) / closest.sum(-1)
    return torch.stack([s_abs.mean(-1), s_tan.mean(-1)])


def endpoint_error(pred: Tensor, truth: Tensor) -> Tensor:
    """L1 between the first and last medial points, in the better of the two directions."""
    ours, theirs = (torch.stack([t[..., 0, :2], t[..., -1, :2]], -2) for t in (pred, truth))
    return torch.minimum((ours - theirs).abs().mean((-1, -2)), (ours - theirs.flip(-2)).abs().mean((-1, -2)))


def spread_error(pred: Tensor, truth: Tensor) -> Tensor:
    """Equation 3: by how much the shortest predicted segment falls short of half an even share."""
    d_threshold = curves.length(truth) / (2 * (pred.shape[-2] - 1))
    d_min = curves.norm(curves.segments(pred)).min(-1).values
    return (d_threshold - d_min).clamp(min=0)


def average_radius(tubes: Tensor) -> Tensor:
    """The radius averaged over arc length, so that it does not depend on where the points lie."""
    spans = curves.norm(curves.segments(tubes))
    return ((tubes[..., 1:, 2] + tubes[..., :-1, 2]) / 2 * spans).sum(-1) / spans.sum(-1)


@MODELS.register_module()
class TubeLoss(nn.Module):
    """Equation 2, which does not depend on the number, spacing or direction of the truth's points.

    Args:
        alpha: The share of proximity in the axis term; the rest goes to tangents.
        sigma: The width of the proximity kernel, in true radii.
        sigma_tan: The width of the tangent kernel, σ′.
        samples: How many points of the predicted axis stand for the integrals.
    """

    def __init__(
        self,
        radius_weight: float = 1.0,
        axis_weight: float = 1.0,
        endpoints_weight: float = 1.0,
        spread_weight: float = 1.0,
        alpha: float = 0.5,
        sigma: float = 1.0,
        sigma_tan: float = 0.5,
        samples: int = 100,
    ) -> None:
        super().__init__()
        self.radius_weight, self.axis_weight = radius_weight, axis_weight
        self.endpoints_weight, self.spread_weight = endpoints_weight, spread_weight
        self.alpha, self.sigma, self.sigma_tan, self.samples = alpha, sigma, sigma_tan, samples

    def forward(self, pred: Tensor, truth: Tensor) -> dict[str, Tensor]:
        """Each weighted term for each pair of `(..., n, 3)` and `(..., m, 3)` tubes, unreduced."""
        precision = torch.promote_types(pred.dtype, torch.float32)
        pred, truth = pred.to(precision), truth.to(precision)
        radius = average_radius(truth).clamp(min=1e-3)
        scale = (radius * (radius + curves.length(truth) / 2)).sqrt()
        s_abs, s_tan = axis_similarities(pred, truth, self.sigma * radius, self.sigma_tan, self.samples)
        axis = 1 - self.alpha * s_abs - (1 - self.alpha) * s_tan  # Equation 4
        ratio = curves.mean_radius(pred).clamp(min=1e-3) / radius
        return {
            "loss_radius": self.radius_weight * ratio.log().abs(),
            "loss_axis": self.axis_weight * axis,
            "loss_endpoints": self.endpoints_weight * endpoint_error(pred, truth) / scale,
            "loss_spread": self.spread_weight * spread_error(pred, truth) / scale,
        }
