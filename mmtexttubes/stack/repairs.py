"""Each repair applies only where the installed versions need it."""

import warnings
from functools import wraps
from typing import Any

import cv2
import numpy as np
from mmengine.runner import CheckpointLoader

from mmtexttubes.stack.checkpoints import SAFE_PICKLES, read_checkpoint
from mmtexttubes.stack.ops import supply_ops


def repair_stack() -> None:
    """Call before importing `mmdet.models` or `mmocr.models`."""
    warnings.filterwarnings("ignore", "pkg_resources is deprecated")
    _restore_numpy_names()
    _accept_numpy_colours()
    supply_ops()
    # MMEngine's reader of local files fails on its own checkpoints since torch 2.6.
    for prefix in ["hf://", ""] if SAFE_PICKLES else ["hf://"]:
        CheckpointLoader.register_scheme(prefix, read_checkpoint, force=True)


def _restore_numpy_names() -> None:
    """imgaug and MMOCR use two names that NumPy 2 removed."""
    vars(np).setdefault("int0", np.intp)
    vars(np).setdefault(
        "sctypes",
        {
            "float": [np.float16, np.float32, np.float64],
            "int": [np.int8, np.int16, np.int32, np.int64],
            "uint": [np.uint8, np.uint16, np.uint32, np.uint64],
        },
    )


def _accept_numpy_colours() -> None:
    """TextSnake gives `fillPoly` a NumPy scalar as the colour, which OpenCV 5 rejects."""
    fill: Any = cv2.fillPoly

    @wraps(fill)
    def fill_poly(img: Any, pts: Any, color: Any, *args: Any, **kwargs: Any) -> Any:
        return fill(img, pts, float(color) if np.ndim(color) == 0 else color, *args, **kwargs)

    try:
        fill(np.zeros((1, 1), np.float32), [np.zeros((3, 2), np.int32)], color=np.float32(1))
    except cv2.error:
        cv2.fillPoly = fill_poly
