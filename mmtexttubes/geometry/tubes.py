"""The `Tubes` type."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from mmtexttubes.errors import UserError
from mmtexttubes.geometry import curves
from mmtexttubes.geometry.curves import Array
from mmtexttubes.geometry.fit import fit_tubes
from mmtexttubes.geometry.polygons import repair, vertices

LABEL_POINTS = 17
CURVED_ANGLE = 0.1  # radians, as in Section 4.1 of the paper


class Tubes:
    """N text instances, each a medial axis with a radius at every point. It can be a field of `InstanceData`.

    `data` is `(N, points, 3)`: x, y and radius in pixels, as a NumPy array or a torch tensor.
    """

    def __init__(self, data: Array) -> None:
        if data.ndim != 3 or data.shape[1] < 2 or data.shape[2] != 3:
            raise UserError(f"tubes must have the shape (N, 2 or more points, 3), not {tuple(data.shape)}")
        self.data = data

    @classmethod
    def from_polygons(cls, polygons: Sequence[ArrayLike], points: int = LABEL_POINTS) -> "Tubes":
        """Fit a tube to each polygon, given as a `(k, 2)` array or a flat list. Many at once is far quicker."""
        if points < 2:
            raise UserError(f"a tube needs 2 or more points, not {points}")
        shapes = repair(polygons)
        if (empty := shapely.is_empty(shapes)).any():
            raise UserError(f"polygon {empty.argmax()} has no area, so no tube fits it")
        return cls.from_shapes(shapes, points)

    @classmethod
    def from_shapes(cls, shapes: np.ndarray, points: int = LABEL_POINTS) -> "Tubes":
        """Fit a tube to each simple shapely polygon."""
        tubes = fit_tubes(shapes, max(points, LABEL_POINTS))
        return cls((curves.resample(tubes, points) if points < LABEL_POINTS else tubes).astype(np.float32))

    @classmethod
    def cat(cls, parts: Sequence["Tubes"]) -> "Tubes":
        return cls(curves.join([part.data for part in parts], 0))

    @property
    def axes(self) -> Array:
        """`(N, points, 2)`"""
        return self.data[..., :2]

    @property
    def radii(self) -> Array:
        """`(N, points)`"""
        return self.data[..., 2]

    @property
    def bends(self) -> np.ndarray:
        """The largest angle between two segments of each axis, in radians."""
        return curves.bends(self.numpy().data)

    @property
    def curved(self) -> np.ndarray:
        return self.bends > CURVED_ANGLE

    def to_shapes(self) -> np.ndarray:
        """A valid, simple shapely polygon for each tube, even one that folds over itself or has no extent."""
        tubes = self.numpy().data.astype(np.float64)
        shapes = repair(curves.outline(tubes))
        for index in np.flatnonzero(shapely.is_empty(shapes) & np.isfinite(tubes).all((1, 2))):
            radius = max(tubes[index, :, 2].mean(), 0.5)
            shapes[index] = shapely.multipoints(tubes[index, :, :2]).convex_hull.buffer(radius, quad_segs=2)
        return shapes

    def to_polygons(self) -> list[np.ndarray]:
        """The `(k, 2)` vertices of a valid, simple polygon for each tube."""
        return vertices(self.to_shapes())

    def numpy(self) -> "Tubes":
        return self if isinstance(self.data, np.ndarray) else Tubes(self.data.detach().cpu().numpy())

    def to(self, *args: Any, **kwargs: Any) -> "Tubes":
        """Tubes held in a tensor, moved or cast as by `torch.Tensor.to`."""
        import torch

        return Tubes(torch.as_tensor(self.data).to(*args, **kwargs))

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> "Tubes":
        if isinstance(self.data, np.ndarray) and hasattr(index, "cpu"):
            index = index.cpu().numpy()
        chosen = self.data[index]
        return Tubes(chosen[None] if chosen.ndim == 2 else chosen)

    def __repr__(self) -> str:
        return f"Tubes({len(self)} of {self.data.shape[1]} points)"
