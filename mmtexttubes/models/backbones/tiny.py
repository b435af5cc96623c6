"""A backbone small enough to train from nothing on a CPU."""

from collections.abc import Sequence

from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn


@MODELS.register_module()
class TubeTinyNet(BaseModule):
    """Plain convolutions that halve the image at each stage; the stages from stride 4 on are returned."""

    def __init__(self, widths: Sequence[int], depths: Sequence[int], init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        self.stages = nn.ModuleList(
            nn.Sequential(
                *(
                    ConvModule(width if k else before, width, 3, 1 if k else 2, 1, norm_cfg=dict(type="BN"))
                    for k in range(depth)
                )
            )
            for before, width, depth in zip([3, *widths], widths, depths)
        )

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        return tuple(maps[1:])
