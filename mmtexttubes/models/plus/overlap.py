"""Estimates of how tubes overlap, cheap enough to use inside a network."""

import torch
from torch import Tensor

from mmtexttubes.geometry import curves
from mmtexttubes.models.losses.matched import tolerances

ROWS, COLUMNS = 3, 8


def tube_overlaps(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU of tubes that broadcast together, and the share of `a` inside `b`, from a grid of points in `a`."""
    points = curves.strip(a, ROWS, COLUMNS).flatten(-3, -2)
    distance, beside = curves.distance_to_axis(points, b[..., None, :, :])
    radius_a, radius_b = curves.mean_radius(a), curves.mean_radius(b)
    # Each point stands for a band of `a`, which the edge of `b` may cut anywhere.
    band = 2 * radius_a[..., None] / ROWS
    share = ((((radius_b[..., None] - distance) / band + 0.5).clamp(0, 1)) * beside).mean(-1)
    area_a, area_b = radius_a * curves.length(a), radius_b * curves.length(b)
    shared = torch.minimum(share * area_a, area_b)
    return shared / (area_a + area_b - shared + 1e-6), share


def mismatch(tubes: Tensor) -> Tensor:
    """`(B, K, K)`: the mean squared distance from tube i to tube j, point by point, in i's tolerances.

    Below about 1 the two cover the same text. Each squared error is a quadratic form in j's coordinates,
    so all pairs are one matrix product; it is in float64 because its terms nearly cancel.
    """
    tubes = curves.resample(tubes, 5).double()
    along, across = tolerances(tubes)
    directions, zero = curves.tangents(tubes), torch.zeros_like(tubes[..., :1])
    coordinates = torch.cat([tubes[..., :2], tubes[..., 2:].log(), zero + 1], -1)
    gauges = torch.stack(
        [
            torch.cat([directions / along[..., None], zero], -1),
            torch.cat([curves.turn(directions) / across[..., None], zero], -1),
            torch.cat([zero, zero, zero + 2], -1),
        ],
        -2,
    )
    gauges = torch.cat([gauges, -(gauges * coordinates[..., None, :3]).sum(-1, keepdim=True)], -1)
    forms = (gauges[..., None] * gauges[..., None, :]).sum(-3).flatten(2) / 5
    products = coordinates[..., None] * coordinates[..., None, :]
    forward, backward = ((forms @ p.flatten(2).transpose(1, 2)).float() for p in (products, products.flip(2)))
    return torch.minimum(forward, backward)
