"""Convolutions that absorb a frozen batch norm and, at inference, keep their prepared weights."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmtexttubes.models.layers import depthwise, winograd
from mmtexttubes.models.layers.norms import AbsorbedNorm, FrozenNorm, Pair, known_pairs, traced_whole
from mmtexttubes.stack import devices


class FastConv(nn.Conv2d):
    pair: Pair | None = None
    prepared: dict[tuple, tuple[Tensor, Tensor | None]]
    stamp: tuple = ()  # of the weights that `prepared` was made from

    def absorbed(self) -> Any:
        return None if self.pair is None else self.pair.absorbed()

    def folded(self) -> tuple[Tensor, Tensor | None]:
        if (norm := self.absorbed()) is None:
            return self.weight, self.bias
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        offset = -norm.running_mean if self.bias is None else self.bias - norm.running_mean
        return self.weight * gain[:, None, None, None], norm.bias + offset * gain

    def suits_winograd(self, x: Tensor) -> bool:
        return (
            devices.is_eager_cpu(x)
            and devices.winograd_pays()
            and (*self.kernel_size, *self.stride, *self.padding, *self.dilation) == (3, 3, 1, 1, 1, 1, 1, 1)
            and self.groups == 1
            and min(self.in_channels, self.out_channels) >= 64
            # On a small map the transformed filters cost more than they save, above all if made at every step.
            and x.numel() >= (4 if self.training else 0.5) * self.in_channels**2
            and (x.new_ones(1, 1) @ x.new_ones(1, 1)).dtype == torch.float32  # whatever autocast says
        )

    def suits_depthwise(self, x: Tensor) -> bool:
        return (
            devices.is_eager_cpu(x)
            and 1 < self.groups == self.in_channels == self.out_channels
            and self.dilation == (1, 1)
            and not isinstance(self.padding, str)
        )

    def suits_linear(self, x: Tensor) -> bool:
        """On the single pixel of a squeeze-and-excitation layer, oneDNN spends its time repacking the weights."""
        plain = self.groups == 1 and self.padding == (0, 0)
        return devices.is_eager_cpu(x) and plain and x.shape[2:] == self.kernel_size == (1, 1)

    def forward(self, x: Tensor) -> Tensor:
        if isinstance(x, torch.fx.Proxy):
            return traced_whole(self, x)
        if self.suits_linear(x):
            weight, bias = self.folded()
            return F.linear(x[:, :, 0, 0], weight[:, :, 0, 0], bias)[:, :, None, None]
        by_tiles = self.suits_winograd(x)
        if devices.is_tracing() or self.training or torch.is_grad_enabled():
            if self.suits_depthwise(x):
                return depthwise.Convolution.apply(x, *self.folded(), self.stride, self.padding)
            return (winograd.Convolution.apply if by_tiles else self._conv_forward)(x, *self.folded())
        stamp = self.weight.data_ptr(), self.weight._version, self.absorbed() is None
        if stamp != self.stamp:
            self.prepared, self.stamp = {}, stamp
        tile = winograd.best_tile(x) if by_tiles else 0
        prepared = self.prepared  # which another thread may replace
        if (tile, x.dtype) not in prepared:
            weight, bias = self.folded()
            weight = winograd.transform_filters(weight, tile).contiguous() if tile else weight.to(x.dtype)
            prepared[tile, x.dtype] = weight, bias
        weight, bias = prepared[tile, x.dtype]
        if by_tiles:
            return winograd.convolve(x, weight, bias)
        return F.conv2d(x, weight, bias, self.stride, self.padding, self.dilation, self.groups)

    def train(self, mode: bool = True) -> "FastConv":
        self.prepared, self.stamp = {}, ()
        return super().train(mode)

    def __getstate__(self) -> dict[str, Any]:
        """A copy prepares its own weights."""
        return {key: value for key, value in vars(self).items() if key not in ("prepared", "stamp")}


def speed_up(model: nn.Module) -> None:
    """Swap in the fast layers. Parameters keep their names and values, and results stay the same."""
    for module in model.modules():
        if type(module) is nn.Conv2d and module.padding_mode == "zeros":
            module.__class__ = FastConv
    for module in model.modules():
        for pair in known_pairs(module):
            conv, norm = (pair.owner._modules.get(name) for name in (pair.conv, pair.norm))
            if type(conv) is not FastConv:
                continue
            if type(norm) is nn.BatchNorm2d and norm.affine and norm.track_running_stats:
                norm.__class__ = AbsorbedNorm
            if isinstance(norm, AbsorbedNorm | FrozenNorm):
                conv.pair = norm.pair = pair
    model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
