"""Reading features at arbitrary points of a feature pyramid."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mmtexttubes.stack.devices import is_tracing


def flatten(maps: Sequence[Tensor], width: int | None = None) -> Tensor:
    """`(B, C, H, W)` maps as one `(B, cells, C)` table, or with each cell split into rows of `width`."""
    return torch.cat([m.permute(0, 2, 3, 1).reshape(m.shape[0], -1, width or m.shape[1]) for m in maps], 1)


def cell_corners(features: Tensor, stride: int) -> Tensor:
    """`(H·W, 2)`: the top left pixel of each cell, in the order of `flatten`."""
    ys, xs = (torch.arange(n, device=features.device) for n in features.shape[2:])
    return torch.stack(torch.meshgrid(ys, xs, indexing="ij")[::-1], -1).flatten(0, 1).float() * stride


class Pyramid:
    """All levels in one table, so that a single weighted gather serves boxes and tubes of every size."""

    def __init__(self, maps: Sequence[Tensor], strides: Sequence[int]) -> None:
        self.maps, self.strides = maps[: len(strides)], strides
        self.table = flatten(self.maps)

    def sample(self, points: Tensor, levels: Tensor, group: int = 1) -> Tensor:
        """Bilinear features `(B·K, C, h, w)` at `(B, K, h, w·group, 2)` pixels, from `(B, K)` levels.

        Each is the mean of `group` successive points, taken within the gather so that they are never stored.
        As in RoIAlign, the border repeats for half a cell, and beyond that features are zero.
        """
        levels = levels.nan_to_num(0).clamp(0, len(self.maps) - 1).long()[..., None, None]
        batch, cells, channels = self.table.shape
        first = torch.arange(batch, device=points.device)[:, None, None, None] * cells
        stride = height = width = torch.zeros_like(levels)
        for level, features in enumerate(self.maps):
            here = (levels == level).long()
            stride = stride + here * self.strides[level]
            height, width = height + here * features.shape[2], width + here * features.shape[3]
            first = first + (levels > level).long() * (features.shape[2] * features.shape[3])
        columns, column_weights = _taps(points[..., 0] / stride - 0.5, width)
        rows, row_weights = _taps(points[..., 1] / stride - 0.5, height)
        rows = first[..., None] + rows * width[..., None]
        indices = (rows[..., None] + columns[..., None, :]).reshape(-1, 4 * group)
        weights = (row_weights[..., None] * column_weights[..., None, :]).reshape(-1, 4 * group) / group
        table = self.table.flatten(0, 1).float()
        if is_tracing():  # the same sum, in a form that compilers fuse and ONNX has
            values = (table[indices] * weights[..., None]).sum(1)
        else:
            values = F.embedding_bag(indices, table, per_sample_weights=weights, mode="sum")
        shape = -1, points.shape[2], points.shape[3] // group, channels
        return values.to(self.table.dtype).view(shape).permute(0, 3, 1, 2)


def _taps(position: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
    """The two cells on either side of each position, and their weights: `(..., 2)` each."""
    inside = (position >= -1) & (position <= size)
    position = torch.minimum(position.nan_to_num(0).clamp(min=0), size - 1.0)
    low = position.long()
    fraction = position - low
    cells = torch.stack([low, torch.minimum(low + 1, size - 1)], -1)
    return cells, torch.stack([1 - fraction, fraction], -1) * inside[..., None]
