"""Gradients of depthwise convolutions on a CPU, by the kernels that oneDNN has optimised.

It has them for the weights up to a width of 3, and for a strided input only in float32. Anything else takes its
reference code, which is 10 to 100 times slower.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

BAND = 3


def _gradients(operands: list[Tensor], stride: Any, padding: Any, wanted: list[bool]) -> Any:
    """Of the input, the weights and the bias, from the output's gradient, the input and the weights."""
    channels = len(operands[2])
    return torch.ops.aten.convolution_backward(
        *operands, [channels], stride, padding, [1, 1], False, [0, 0], channels, wanted
    )


class Convolution(torch.autograd.Function):
    """One filter for each channel, in the precision of `x`."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, stride: Any, padding: Any
    ) -> Tensor:
        weight, bias = weight.to(x.dtype), None if bias is None else bias.to(x.dtype)
        ctx.save_for_backward(x, weight)
        ctx.layout = stride, padding
        with torch.autocast("cpu", enabled=False):
            return F.conv2d(x, weight, bias, stride, padding, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (stride, padding) = ctx.saved_tensors, ctx.layout
        for_x = None
        if ctx.needs_input_grad[0]:
            operands = [t if max(stride) == 1 else t.float() for t in (grad, x, weight)]
            for_x = _gradients(operands, stride, padding, [True, False, False])[0]
        if (width := weight.shape[3]) <= BAND:
            _, for_weight, for_bias = _gradients([grad, x, weight], stride, padding, [False, True, True])
        else:
            bands, padded = [], F.pad(x, (padding[1], padding[1]))
            for start in range(0, width, BAND):
                band = weight[..., start : start + BAND].contiguous()
                shifted = padded[..., start : padded.shape[3] - width + start + band.shape[3]]
                _, part, for_bias = _gradients(
                    [grad, shifted, band], stride, (padding[0], 0), [False, True, True]
                )
                bands.append(part)
            for_weight = torch.cat(bands, 3)
        return for_x, for_weight, for_bias if ctx.needs_input_grad[2] else None, None, None
