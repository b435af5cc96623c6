"""Batch norms that the convolution before them can absorb."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmdet.models.backbones.resnet import BasicBlock, Bottleneck, ResNet
from torch import Tensor, nn
from torch.fx import Proxy


@dataclass(eq=False)
class Pair:
    """Two children of `owner`: a convolution, and the norm that alone reads its output.

    Both hold this object and look each other up at every call. So a tool that replaces either, as
    `convert_sync_batchnorm` and `fuse_conv_bn` do, ends the folding for both.
    """

    owner: nn.Module
    conv: str
    norm: str

    def absorbed(self) -> Any:
        """The norm, if the convolution is doing its work."""
        conv, norm = self.owner._modules[self.conv], self.owner._modules[self.norm]
        intact = getattr(conv, "pair", None) is self and getattr(norm, "pair", None) is self
        return norm if intact and not norm.training else None  # type: ignore[union-attr]


def traced_whole(module: nn.Module, x: Any) -> Any:
    """Record one call for `torch.fx`, which MMEngine's `efficient_conv_bn_eval` uses, so that no mode is baked in."""
    return x.tracer.create_proxy("call_module", x.tracer.path_of_module(module), (x,), {})


class AbsorbedNorm(nn.BatchNorm2d):
    """In evaluation mode the convolution before it has done its work."""

    pair: Pair

    def forward(self, x: Tensor) -> Tensor:
        if isinstance(x, Proxy):
            return traced_whole(self, x)
        return x if self.pair.absorbed() is self else super().forward(x)


class FrozenNorm(nn.Module):
    """A batch norm's scale and shift with its statistics fixed, then the activation that timm keeps inside it.

    It is no `BatchNorm2d`, since the tools that replace those would drop the activation.
    """

    pair: Pair | None = None
    running_mean: Tensor
    running_var: Tensor

    def __init__(self, norm: nn.BatchNorm2d) -> None:
        super().__init__()
        self.weight, self.bias, self.eps = norm.weight, norm.bias, norm.eps
        self.register_buffer("running_mean", norm.running_mean)
        self.register_buffer("running_var", norm.running_var)
        self.act = getattr(norm, "act", nn.Identity())
        if hasattr(self.act, "inplace"):  # any other would copy its input for the gradient
            self.act.inplace = isinstance(self.act, nn.ReLU)
        self.eval()

    def train(self, mode: bool = True) -> "FrozenNorm":
        return super().train(False)

    def forward(self, x: Tensor) -> Tensor:
        if isinstance(x, Proxy):
            return traced_whole(self, x)
        if self.pair is None or self.pair.absorbed() is not self:
            x = F.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)
        return self.act(x)


def known_pairs(module: nn.Module) -> Iterator[Pair]:
    """Children of which the second is known to take just the output of the first."""
    if isinstance(module, nn.Sequential):
        yield from (Pair(module, *names) for names in pairwise(module._modules))
    elif isinstance(module, ConvModule) and module.order[:2] == ("conv", "norm") and module.with_norm:
        yield Pair(module, "conv", module.norm_name)
    elif isinstance(module, ResNet | BasicBlock | Bottleneck):
        yield from (Pair(module, f"conv{k}", f"bn{k}") for k in "123")
    yield from getattr(module, "norm_pairs", ())
