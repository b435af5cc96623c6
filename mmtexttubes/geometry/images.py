"""Resizing and warping images. Pixel (0, 0) covers the square from (0, 0) to (1, 1)."""

import cv2
import numpy as np

from mmtexttubes.geometry.warp import scaling, shifting

Size = tuple[int, int]  # width, height
GREY = (104, 116, 124)  # ImageNet's mean, in BGR: zero after normalisation


def fitted_size(size: Size, short_side: float, max_side: float | None = None) -> Size:
    """The size with this short side, or less if the long side would pass `max_side`."""
    scale = min(short_side / min(size), (max_side or np.inf) / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def warp_image(image: np.ndarray, matrix: np.ndarray, size: Size) -> np.ndarray:
    """Map an image by a 3 × 3 affine matrix, bilinearly, halving it first for as long as that would alias."""
    while np.linalg.norm(matrix[:2, :2], axis=0).max() <= 0.5 and min(image.shape[:2]) > 1:
        height, width = image.shape[:2]
        image = cv2.resize(image, (width // 2, height // 2), interpolation=cv2.INTER_LINEAR)
        matrix = matrix @ scaling(width / image.shape[1], height / image.shape[0])
    if np.allclose(matrix, scaling(size[0] / image.shape[1], size[1] / image.shape[0])):
        return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    centred = shifting(-0.5, -0.5) @ matrix @ shifting(0.5, 0.5)
    return cv2.warpAffine(image, centred[:2], size, flags=cv2.INTER_LINEAR, borderValue=GREY)


def resize_image(image: np.ndarray, size: Size) -> np.ndarray:
    return warp_image(image, scaling(size[0] / image.shape[1], size[1] / image.shape[0]), size)
