"""Tubes and polygons drawn over BGR images."""

from collections.abc import Sequence

import cv2
import numpy as np

from mmtexttubes.geometry.tubes import Tubes

Colour = tuple[int, int, int]
GREEN, MAGENTA, GREY = (60, 220, 60), (255, 0, 255), (160, 160, 160)


def _pen(image: np.ndarray) -> int:
    return max(1, round(max(image.shape[:2]) / 500))


def draw_polygons(
    image: np.ndarray, polygons: Sequence[np.ndarray], colour: Colour = GREEN, closed: bool = True
) -> np.ndarray:
    """A copy of the image with the polygons' outlines on it."""
    sixteenths = [((np.reshape(p, (-1, 2)) - 0.5).clip(-1e6, 1e6) * 16).astype(np.int32) for p in polygons]
    return cv2.polylines(image.copy(), sixteenths, closed, colour, _pen(image), cv2.LINE_AA, 4)


def draw_tubes(
    image: np.ndarray,
    tubes: Tubes,
    scores: Sequence[float] | np.ndarray | None = None,
    colour: Colour = GREEN,
) -> np.ndarray:
    """A copy of the image with each tube's outline, axis and score on it."""
    polygons = tubes.to_polygons()
    image = draw_polygons(draw_polygons(image, polygons, colour), list(tubes.numpy().axes), MAGENTA, False)
    pen = _pen(image)
    for polygon, score in zip(polygons, [] if scores is None else scores):
        label, font = f"{score:.2f}", (cv2.FONT_HERSHEY_SIMPLEX, 0.2 + 0.15 * pen)
        (width, height), _ = cv2.getTextSize(label, *font, 1)
        x, y = polygon[0].clip((0, height + 2), (image.shape[1] - width, image.shape[0])).astype(int).tolist()
        cv2.rectangle(image, (x, y - height - 2), (x + width, y), (0, 0, 0), cv2.FILLED)
        cv2.putText(image, label, (x, y - 1), *font, (255, 255, 255), 1, cv2.LINE_AA)
    return image
