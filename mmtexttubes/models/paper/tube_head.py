"""The tube branch of the paper's Figure 3."""

from collections.abc import Sequence

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmtexttubes.errors import UserError
from mmtexttubes.models.losses.terms import Terms, build_tube_losses, tube_terms
from mmtexttubes.models.paper.boxes import centre_and_size


def mask_convs(count: int, in_channels: int, channels: int, norm_cfg: dict | None) -> nn.Sequential:
    """The convolutions of Mask R-CNN's mask head, under the same parameter names."""
    return nn.Sequential(
        *(
            ConvModule(channels if k else in_channels, channels, 3, padding=1, norm_cfg=norm_cfg)
            for k in range(count)
        )
    )


@MODELS.register_module()
class TubeHead(BaseModule):
    """Mask R-CNN's mask convolutions, then two linear layers that give the medial points and one radius."""

    def __init__(
        self,
        num_points: int = 5,
        num_convs: int = 4,
        in_channels: int = 256,
        conv_out_channels: int = 256,
        fc_out_channels: int = 256,
        roi_feat_size: int = 14,
        loss_tube: dict | Sequence[dict] | None = None,
        init_cfg: dict | None = None,
        norm_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if num_points < 2:
            raise UserError(f"TubeHead needs 2 or more medial points, not {num_points}")
        self.convs = mask_convs(num_convs, in_channels, conv_out_channels, norm_cfg)
        self.fcs = nn.Sequential(
            nn.Linear((conv_out_channels if num_convs else in_channels) * roi_feat_size**2, fc_out_channels),
            nn.ReLU(inplace=True),
            nn.Linear(fc_out_channels, fc_out_channels),
            nn.ReLU(inplace=True),
        )
        self.fc_tube = nn.Linear(fc_out_channels, 2 * num_points + 1)
        nn.init.normal_(self.fc_tube.weight, std=0.001)
        nn.init.zeros_(self.fc_tube.bias)
        # A slightly tilted line through the box: no segment starts with zero length, or exactly across the text.
        line = torch.linspace(-1, 1, num_points)[:, None] * torch.tensor([0.4, 0.05])
        self.register_buffer("line", line, persistent=False)
        self.losses = build_tube_losses(loss_tube or dict(type="TubeLoss"))

    def forward(self, features: Tensor, boxes: Tensor) -> Tensor:
        """Tubes `(B, K, P, 3)` from the `(B·K, C, h, w)` features of `(B, K, 4)` boxes."""
        hidden = self.fcs(self.convs(features).permute(0, 2, 3, 1).flatten(1))
        raw = self.fc_tube(hidden).float().view(boxes.shape[0], -1, self.fc_tube.out_features)
        centre, size = centre_and_size(boxes[:, :, None])
        axis = centre + size * (self.line + 0.3 * raw[..., 1:].unflatten(-1, (-1, 2)))
        radius = 0.35 * size.min(-1).values * (0.5 * raw[..., :1]).clamp(-4, 2).exp()
        return torch.cat([axis, radius.expand_as(axis[..., 0])[..., None]], -1)

    def loss(self, features: Tensor, boxes: Tensor, truth: Tensor, positive: Tensor) -> Terms:
        return tube_terms(self.losses, self(features, boxes), truth, positive)
