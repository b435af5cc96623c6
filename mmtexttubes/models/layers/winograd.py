"""3 × 3 convolution by Winograd's F(4 × 4, 3 × 3), which needs a quarter of the multiplications.

torch's CPU convolutions are direct. These are Lavin and Gray's matrices (arXiv 1509.09308), applied as
matrix products; results agree with a direct convolution to about 1e-5.
"""

from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

DATA = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_FILTER = torch.tensor([[6.0, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
OUTPUT = torch.tensor([[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])
FILTER = torch.kron(_FILTER, _FILTER)
BLOCK = 40_000  # tiles × channels transformed at a time, which keeps them in the cache


def transform_filters(weight: Tensor) -> Tensor:
    """`(out, in, 3, 3)` to `(36, in, out)`."""
    return (FILTER @ weight.permute(2, 3, 0, 1).reshape(9, -1)).view(36, *weight.shape[:2]).mT


def _both_sides(matrix: Tensor, tiles: Tensor) -> Tensor:
    """M · T · Mᵀ for square tiles whose entries come first."""
    rows, columns = matrix.shape
    return matrix @ (matrix @ tiles.reshape(columns, -1)).view(rows, columns, -1)


def _tiles(x: Tensor, margin: int) -> Tensor:
    """A view `(4 + 2·margin, 4 + 2·margin, B, rows, columns, C)` of the zero-padded tiles."""
    height, width = x.shape[2:]
    x = x.permute(0, 2, 3, 1)
    if margin or height % 4 or width % 4:
        x = F.pad(x, (0, 0, margin, margin + -width % 4, margin, margin + -height % 4))
    return x.unfold(1, 4 + 2 * margin, 4).unfold(2, 4 + 2 * margin, 4).permute(4, 5, 0, 1, 2, 3)


def _spectra(x: Tensor) -> Iterator[tuple[tuple[slice, ...], Tensor]]:
    """Block by block, where the tiles lie and their `(36, tiles, C)` transform."""
    tiles = _tiles(x, 1)
    batch, rows, columns, channels = tiles.shape[2:]
    band = max(1, max(BLOCK // channels, 160) // columns)
    group = max(1, band // rows)
    for image in range(0, batch, group):
        for row in range(0, rows, band):
            block = slice(None), slice(None), slice(image, image + group), slice(row, row + band)
            yield block, _both_sides(DATA, tiles[block]).view(36, -1, channels)


def convolve(x: Tensor, filters: Tensor, bias: Tensor | None) -> Tensor:
    """Stride 1 and padding 1, without gradients. The result is channels-last."""
    batch, _, height, width = x.shape
    result = x.new_empty(batch, height + -height % 4, width + -width % 4, filters.shape[2])
    targets = _tiles(result.permute(0, 3, 1, 2), 0)
    for block, spectra in _spectra(x):
        products = torch.bmm(spectra, filters)
        if bias is not None:
            products[7] += bias  # the one product that reaches every output with a factor of 1
        targets[block] = _both_sides(OUTPUT, products).view(targets[block].shape)
    return result[:, :height, :width].contiguous().permute(0, 3, 1, 2)


class Convolution(torch.autograd.Function):
    """`convolve` from ordinary weights, with both gradients by the same transform."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        return convolve(x, transform_filters(weight), bias).detach()  # not a view, so ReLU may work in place

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x = for_weight = None
        if ctx.needs_input_grad[0]:
            for_x = convolve(grad, transform_filters(weight.flip(2, 3).transpose(0, 1)), None)
        if ctx.needs_input_grad[1]:
            outputs, inputs = weight.shape[:2]
            tiles, total = _tiles(grad, 0), x.new_zeros(36, outputs, inputs)
            for block, spectra in _spectra(x):
                total.baddbmm_(_both_sides(OUTPUT.T, tiles[block]).view(36, -1, outputs).mT, spectra)
            for_weight = (FILTER.T @ total.view(36, -1)).view(3, 3, outputs, inputs).permute(2, 3, 0, 1)
        return for_x, for_weight, grad.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None
