"""The feature pyramid of TextTubes+."""

from typing import Any

from mmdet.models.necks import FPN
from mmengine.registry import MODELS
from torch import nn


@MODELS.register_module()
class TubeFPN(FPN):
    """An FPN without the output convolution of its finest level, the costliest, which only strips read."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fpn_convs[0] = nn.Identity()
