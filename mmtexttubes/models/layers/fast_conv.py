"""Convolutions that absorb a frozen batch norm and, at inference, keep their prepared weights."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmdet.models.backbones.resnet import BasicBlock, Bottleneck, ResNet
from torch import Tensor, nn

from mmtexttubes.models.layers import winograd
from mmtexttubes.stack.devices import is_eager_cpu, is_tracing


class AbsorbedNorm(nn.BatchNorm2d):
    """In evaluation mode the convolution before it has done its work."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x) if self.training else x


class FastConv(nn.Conv2d):
    norms: tuple[Any, ...] = ()  # a tuple, so that the norm stays its owner's child alone
    prepared: dict[tuple, tuple[Tensor, Tensor | None]]
    stamp: tuple = ()  # of the weights that `prepared` was made from

    def folded(self) -> tuple[Tensor, Tensor | None]:
        if not self.norms or self.norms[0].training:
            return self.weight, self.bias
        norm = self.norms[0]
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        offset = -norm.running_mean if self.bias is None else self.bias - norm.running_mean
        return self.weight * gain[:, None, None, None], norm.bias + offset * gain

    def suits_winograd(self, x: Tensor) -> bool:
        return (
            is_eager_cpu(x)
            and (*self.kernel_size, *self.stride, *self.padding, *self.dilation) == (3, 3, 1, 1, 1, 1, 1, 1)
            and self.groups == 1
            and min(self.in_channels, self.out_channels) >= 64
            # On a small map the transformed filters cost more than they save, above all if made at every step.
            and x.numel() >= (4 if self.training else 0.5) * self.in_channels**2
            and (x.new_ones(1, 1) @ x.new_ones(1, 1)).dtype == torch.float32  # whatever autocast says
        )

    def forward(self, x: Tensor) -> Tensor:
        by_tiles = self.suits_winograd(x)
        if is_tracing() or self.training or torch.is_grad_enabled():
            return (winograd.Convolution.apply if by_tiles else self._conv_forward)(x, *self.folded())
        stamp = self.weight.data_ptr(), self.weight._version
        if stamp != self.stamp:
            self.prepared, self.stamp = {}, stamp
        tile = winograd.best_tile(x) if by_tiles else 0
        if (tile, x.dtype) not in self.prepared:
            weight, bias = self.folded()
            weight = winograd.transform_filters(weight, tile).contiguous() if tile else weight.to(x.dtype)
            self.prepared[tile, x.dtype] = weight, bias
        weight, bias = self.prepared[tile, x.dtype]
        if by_tiles:
            return winograd.convolve(x, weight, bias)
        return F.conv2d(x, weight, bias, self.stride, self.padding, self.dilation, self.groups)

    def train(self, mode: bool = True) -> "FastConv":
        self.prepared, self.stamp = {}, ()
        return super().train(mode)


def _pairs(module: nn.Module) -> Iterator[tuple[Any, Any]]:
    """Layers of which the second is known to take just the output of the first."""
    if isinstance(module, nn.Sequential):
        yield from pairwise(module)
    elif isinstance(module, ConvModule) and module.order[:2] == ("conv", "norm"):
        yield module.conv, module.norm
    elif isinstance(module, ResNet | BasicBlock | Bottleneck):
        yield from ((getattr(module, f"conv{k}", None), getattr(module, f"bn{k}", None)) for k in "123")


def speed_up(model: nn.Module) -> None:
    """Swap in the fast layers. Parameters keep their names and values, and results stay the same."""
    for module in model.modules():
        if type(module) is nn.Conv2d and module.padding_mode == "zeros":
            module.__class__ = FastConv
    for module in model.modules():
        for conv, norm in _pairs(module):
            if type(conv) is FastConv and type(norm) is nn.BatchNorm2d and norm.affine:
                conv.norms, norm.__class__ = (norm,), AbsorbedNorm
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
