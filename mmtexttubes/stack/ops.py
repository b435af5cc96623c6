"""Stand-ins for the compiled operators that mmcv-lite lacks."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

import torchvision
from torch import Tensor

from mmtexttubes.errors import UserError


class MissingOps(ModuleType):
    """Lets `mmcv.ops` import. An operator without a stand-in fails by name when it is called."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def fail(*args: Any, **kwargs: Any) -> NoReturn:
            raise UserError(f"the operator {name} needs compiled mmcv 2.0.1, and mmcv-lite is installed")

        return fail

    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        boxes = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
        return torchvision.ops.nms(boxes, scores.float(), iou_threshold)


def _roi_align(
    features: Tensor,
    rois: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = 0,
    pool_mode: str = "avg",
    aligned: bool = True,
) -> Tensor:
    if pool_mode != "avg":
        MissingOps("mmcv._ext").roi_align_max()
    rois = rois.to(features.dtype)
    return torchvision.ops.roi_align(features, rois, output_size, spatial_scale, sampling_ratio, aligned)


def has_compiled_ops() -> bool:
    return not isinstance(sys.modules.get("mmcv._ext"), MissingOps) and find_spec("mmcv._ext") is not None


def supply_ops() -> None:
    if "mmcv._ext" in sys.modules or has_compiled_ops():
        return
    extension = sys.modules["mmcv._ext"] = MissingOps("mmcv._ext")
    extension.__spec__ = ModuleSpec("mmcv._ext", None)
    import mmcv.ops

    # `mmcv.ops.roi_align` is the function, which hides the module of the same name.
    mmcv.ops.roi_align = vars(sys.modules["mmcv.ops.roi_align"])["roi_align"] = _roi_align
