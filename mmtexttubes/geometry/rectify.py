"""Unrolling tubes into level strips, from NumPy images or from tensors on any device."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.polynomial import chebyshev

from mmtexttubes.errors import UserError
from mmtexttubes.geometry import curves
from mmtexttubes.geometry.curves import Array
from mmtexttubes.geometry.tubes import Tubes

MARGIN = 0.25, 0.05  # radii added beyond each end, and beside each side
MAX_WIDTH = 4096
MAX_SAMPLES = (
    4  # along each side of a strip's pixel, against aliasing where text is much taller than the strip
)
_POINTS = 65
_REMAP_LIMIT = 32766
_SWAY = 0.25  # radii by which the smoothed axis may leave the tube's, as a root mean square


def rectify(
    image: Array, tubes: Tubes, height: int = 48, width: int | None = None, margin: Sequence[float] = MARGIN
) -> list[Array]:
    """A strip for each tube, from an `(H, W, C)` array or a `(C, H, W)` tensor, and in the same layout.

    A strip runs from the axis's first point to its last and is never mirrored, so reversing a tube turns its
    strip by 180°. Without `width` it keeps the tube's proportions. Strips of a tensor are floating point.
    """
    if height < 1 or not 1 <= (1 if width is None else width) <= MAX_WIDTH:
        raise UserError(f"a strip needs a height of 1 or more, and a width of 1 to {MAX_WIDTH}")
    data = tubes.numpy().data.astype(np.float64)
    if not np.isfinite(data).all():
        raise UserError("a tube to rectify has coordinates that are not finite")
    paths = [_path(tube, *margin) for tube in data]
    radii = np.array([curves.mean_radius(path) for path in paths])
    natural = np.array([curves.length(path) for path in paths]) * height / (2 * radii)
    widths = [width or int(np.clip(round(columns), 1, MAX_WIDTH)) for columns in natural]
    samples = np.ceil(2 * radii / height - 0.25).clip(1, MAX_SAMPLES).astype(int).tolist()
    if isinstance(image, np.ndarray):
        return [_from_array(image, path, height, w, k) for path, w, k in zip(paths, widths, samples)]
    return _from_tensor(image, paths, height, widths, samples)


def rectify_batch(
    images: Any, tubes: Sequence[Tubes], height: int = 48, width: int = 192, margin: Sequence[float] = MARGIN
) -> Any:
    """`(N, C, height, width)`: the strips of all the tubes, in order, from `(B, C, H, W)` images."""
    import torch

    if len(images) != len(tubes):
        raise UserError(f"there are {len(images)} images, but tubes for {len(tubes)}")
    strips = [strip for pair in zip(images, tubes) for strip in rectify(*pair, height, width, margin)]
    return torch.stack(strips) if strips else images.new_empty(0, images.shape[1], height, width).float()


def _path(tube: np.ndarray, beyond: float, beside: float) -> np.ndarray:
    """The tube with its margins, as the simplest smooth curve that follows it: kinks tear letters."""
    points, steps = curves.resample(tube, _POINTS), np.linspace(-1, 1, _POINTS)
    radius = max(curves.mean_radius(points), 0.5)
    basis = chebyshev.chebvander(steps, 24)
    orthonormal = np.linalg.qr(basis)[0]
    weights = orthonormal.T @ points
    unexplained = (weights[::-1, :2] ** 2).sum(1).cumsum()[::-1] / _POINTS
    terms = max(2, int((unexplained > (_SWAY * radius) ** 2).sum()))
    radii = (orthonormal[:, :2] @ weights[:2, 2]).clip(min=0.3 * radius) * (1 + beside)
    smooth = np.column_stack([orthonormal[:, :terms] @ weights[:terms, :2], radii])
    return curves.extend(smooth, np.array(beyond * radius))


def _sides(path: np.ndarray, columns: int) -> np.ndarray:
    """`(2, columns, 2)`: where each column of a strip starts and ends, evenly spaced along the axis."""
    reached = np.append(0, curves.norm(curves.segments(path)).cumsum())
    wanted = (np.arange(columns) + 0.5) / columns * reached[-1]
    top, bottom = np.split(curves.outline(path), 2)
    sides = [[np.interp(wanted, reached, values) for values in side.T] for side in (top, bottom[::-1])]
    return np.array(sides, np.float32).transpose(0, 2, 1)


def _grid(sides: Array, rows: int) -> Array:
    return (
        sides[0]
        + (sides[1] - sides[0]) * curves.linspace(0.5 / rows, 1 - 0.5 / rows, rows, sides)[:, None, None]
    )


def _from_array(image: np.ndarray, path: np.ndarray, height: int, width: int, samples: int) -> np.ndarray:
    last = np.array(image.shape[1::-1], np.float32) - 1
    grid = (_grid(_sides(path, width * samples), height * samples) - 0.5).clip(0, last)
    left, top = (int(grid[..., axis].min()) for axis in (0, 1))
    right, bottom = (int(grid[..., axis].max()) + 2 for axis in (0, 1))
    step = 1 + max(right - left, bottom - top) // _REMAP_LIMIT
    patch = image[top:bottom:step, left:right:step]
    grid = ((grid - (left, top)) / step).astype(np.float32)
    strip = cv2.remap(patch, grid[..., 0], grid[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(strip, (width, height), interpolation=cv2.INTER_AREA)


def _from_tensor(
    image: Any, paths: list[np.ndarray], height: int, widths: list[int], samples: list[int]
) -> list[Any]:
    """Strips that take as many samples lie side by side in one grid, so a few kernels serve all of them."""
    import torch
    import torch.nn.functional as F

    strips: list[Any] = [None] * len(paths)
    pixels = image[None].to(torch.promote_types(image.dtype, torch.float32))
    scale = pixels.new_tensor([2 / image.shape[2], 2 / image.shape[1]])
    for count in set(samples):
        chosen = [index for index, k in enumerate(samples) if k == count]
        sides = np.concatenate([_sides(paths[i], widths[i] * count) for i in chosen], 1)
        grid = _grid(pixels.new_tensor(sides), height * count) * scale - 1
        sheet = F.grid_sample(pixels, grid[None], padding_mode="border", align_corners=False)
        for index, strip in zip(chosen, F.avg_pool2d(sheet, count)[0].split([widths[i] for i in chosen], 2)):
            strips[index] = strip
    return strips
