"""3 × 3 convolution by Winograd's method (Lavin and Gray, arXiv 1509.09308), as matrix products.

torch's CPU convolutions are direct. Tiles of 4 or 6 outputs a side need a quarter or a fifth of their
multiplications, and agree with them to about 1e-5 of the largest output.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

BLOCK = 160  # tiles that are transformed at a time, which keeps them in the cache


class Transforms(NamedTuple):
    data: Tensor
    filter: Tensor  # for both dimensions at once
    output: Tensor


def _transforms(tile: int) -> Transforms:
    """Toom-Cook: polynomials are evaluated at a few points and at infinity, multiplied, and interpolated."""
    points = torch.tensor([1, 0, -1, 2, -0.5, -2, 0.5], dtype=torch.float64)[: tile + 1]

    def evaluate(terms: int) -> Tensor:
        return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])

    matrices = evaluate(tile + 2).inverse().T, torch.kron(evaluate(3), evaluate(3)), evaluate(tile).T
    return Transforms(*(matrix.float().contiguous() for matrix in matrices))


TRANSFORMS = {tile: _transforms(tile) for tile in (4, 6)}


def best_tile(x: Tensor) -> int:
    """The tile with the least work, where reading the filters costs about as much as 24 more tiles."""
    batch, _, height, width = x.shape
    return min(TRANSFORMS, key=lambda m: (m + 2) ** 2 * (batch * -(-height // m) * -(-width // m) + 24))


def transform_filters(weight: Tensor, tile: int) -> Tensor:
    """`(out, in, 3, 3)` to `((tile + 2)², in, out)`."""
    return (
        (TRANSFORMS[tile].filter @ weight.permute(2, 3, 0, 1).reshape(9, -1)).view(-1, *weight.shape[:2]).mT
    )


def _both_sides(matrix: Tensor, tiles: Tensor, channels: int) -> Tensor:
    """M · T · Mᵀ for square tiles whose entries come first: `(entries, tiles, channels)`."""
    rows, columns = matrix.shape
    return (matrix @ (matrix @ tiles.reshape(columns, -1)).view(rows, columns, -1)).view(
        rows * rows, -1, channels
    )


def _tiles(x: Tensor, tile: int, margin: int) -> Tensor:
    """A view `(tile + 2·margin, tile + 2·margin, B, rows, columns, C)` of the zero-padded tiles."""
    (height, width), side = x.shape[2:], tile + 2 * margin
    x = x.permute(0, 2, 3, 1)
    if margin or height % tile or width % tile:
        x = F.pad(x, (0, 0, margin, margin + -width % tile, margin, margin + -height % tile))
    return x.unfold(1, side, tile).unfold(2, side, tile).permute(4, 5, 0, 1, 2, 3)


def _spectra(x: Tensor, tile: int) -> Iterator[tuple[tuple[slice, ...], Tensor]]:
    """Block by block, where the tiles lie and their transform."""
    tiles = _tiles(x, tile, 1)
    batch, rows, columns, channels = tiles.shape[2:]
    band = -(-BLOCK // columns)
    group = max(1, band // rows)
    for image in range(0, batch, group):
        for row in range(0, rows, band):
            block = slice(None), slice(None), slice(image, image + group), slice(row, row + band)
            yield block, _both_sides(TRANSFORMS[tile].data, tiles[block], channels)


def convolve(x: Tensor, filters: Tensor, bias: Tensor | None) -> Tensor:
    """Stride 1 and padding 1, without gradients. The result is channels-last."""
    (batch, _, height, width), tile, outputs = x.shape, math.isqrt(len(filters)) - 2, filters.shape[2]
    result = x.new_empty(batch, height + -height % tile, width + -width % tile, outputs)
    targets = _tiles(result.permute(0, 3, 1, 2), tile, 0)
    for block, spectra in _spectra(x, tile):
        products = torch.bmm(spectra, filters)
        if bias is not None:
            products[0] += bias  # the point 1 reaches every output with a factor of 1
        targets[block] = _both_sides(TRANSFORMS[tile].output, products, outputs).view(targets[block].shape)
    return result[:, :height, :width].contiguous().permute(0, 3, 1, 2)


class Convolution(torch.autograd.Function):
    """`convolve` from ordinary weights, with both gradients by the same transform."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        result = convolve(x, transform_filters(weight, best_tile(x)), bias)
        return result.detach()  # no longer a view, so ReLU may work in place

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        tile, for_x, for_weight = best_tile(x), None, None
        if ctx.needs_input_grad[0]:
            for_x = convolve(grad, transform_filters(weight.flip(2, 3).transpose(0, 1), tile), None)
        if ctx.needs_input_grad[1]:
            (outputs, inputs), matrices = weight.shape[:2], TRANSFORMS[tile]
            tiles, total = _tiles(grad, tile, 0), x.new_zeros(len(matrices.filter), outputs, inputs)
            for block, spectra in _spectra(x, tile):
                total.baddbmm_(_both_sides(matrices.output.T, tiles[block], outputs).mT, spectra)
            for_weight = (
                (matrices.filter.T @ total.flatten(1)).view(3, 3, outputs, inputs).permute(2, 3, 0, 1)
            )
        return for_x, for_weight, grad.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None
