"""Close-ups of polygons over their image, with a key."""

from collections.abc import Sequence

import cv2
import numpy as np

from mmtexttubes.visualization.draw import Colour, draw_polygons

Layer = tuple[str, Colour, Sequence[np.ndarray]]
RED, ORANGE = (40, 40, 255), (0, 170, 255)
_SIDE, _KEY_HEIGHT, _KEY_WIDTH = 1000, 56, 640


def draw_panel(
    image: np.ndarray | None, layers: Sequence[Layer], caption: str, zoom: bool = False
) -> np.ndarray:
    """Draw each layer of outlines. With `zoom`, or on white for want of an image, show only their region."""
    if zoom or image is None:
        points = np.concatenate([polygon for _, _, polygons in layers for polygon in polygons])
        margin = 0.15 * np.ptp(points, axis=0).max() + 2
        low, high = points.min(0) - margin, points.max(0) + margin
    else:
        low, high = np.zeros(2), np.array(image.shape[1::-1])
    scale = _SIDE / (high - low).max()
    width, height = np.ceil((high - low) * scale).astype(int).tolist()
    canvas = np.full((height + _KEY_HEIGHT, max(width, _KEY_WIDTH), 3), 255, np.uint8)
    if image is not None:
        _paste(canvas[:height, :width], image, low, high, scale)
    canvas[height:] = 0
    left = 8
    for name, colour, polygons in layers:
        canvas = draw_polygons(canvas, [(polygon - low) * scale for polygon in polygons], colour)
        left += _write(canvas, name, (left, height + 46), colour) + 20
    _write(canvas, caption, (8, height + 22), (255, 255, 255))
    return canvas


def _paste(canvas: np.ndarray, image: np.ndarray, low: np.ndarray, high: np.ndarray, scale: float) -> None:
    corners = np.clip([np.ceil(low), np.floor(high)], 0, image.shape[1::-1]).astype(int)
    (x0, y0), (x1, y1) = corners
    (left, top), (right, bottom) = ((corners - low) * scale).round().clip(0).astype(int)
    target = canvas[top:bottom, left:right]
    if target.size and x1 > x0 and y1 > y0:
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        target[:] = cv2.resize(image[y0:y1, x0:x1], target.shape[1::-1], interpolation=method)


def _write(canvas: np.ndarray, text: str, origin: tuple[int, int], colour: Colour) -> int:
    text, font = text.encode("ascii", "replace").decode(), (cv2.FONT_HERSHEY_SIMPLEX, 0.55)
    cv2.putText(canvas, text, origin, *font, colour, 1, cv2.LINE_AA)
    return cv2.getTextSize(text, *font, 1)[0][0]
