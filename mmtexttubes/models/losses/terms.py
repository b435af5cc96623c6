"""Loss terms as sums and counts, so that several processes can share one denominator."""

from collections.abc import Sequence

import torch
from mmengine.dist import all_reduce, get_world_size
from mmengine.registry import MODELS
from torch import Tensor, nn

Terms = dict[str, tuple[Tensor, Tensor]]


def build_tube_losses(configs: dict | Sequence[dict]) -> nn.ModuleList:
    return nn.ModuleList(MODELS.build(cfg) for cfg in ([configs] if isinstance(configs, dict) else configs))


def tube_terms(losses: nn.ModuleList, pred: Tensor, truth: Tensor, weights: Tensor, tag: str = "") -> Terms:
    """Every term of every loss, weighted by instance."""
    return {
        name + tag: ((values * weights).sum(), weights.sum())
        for loss in losses
        for name, values in loss(pred, truth).items()
    }


def normalize(terms: Terms) -> dict[str, Tensor]:
    """Divide each sum by its count over all processes, so that gradients are those of the joint batch."""
    sums = torch.stack([total for total, _ in terms.values()])
    counts = torch.stack([count.detach().float() for _, count in terms.values()])
    all_reduce(counts)
    return dict(zip(terms, sums * get_world_size() / counts.clamp(min=1)))
