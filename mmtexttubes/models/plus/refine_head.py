"""Corrects and scores a tube from the features along it."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmtexttubes.geometry import curves
from mmtexttubes.models.layers.pyramid import Pyramid
from mmtexttubes.models.layers.select import take
from mmtexttubes.models.losses.matched import tolerances
from mmtexttubes.models.losses.terms import Terms, build_tube_losses, tube_terms
from mmtexttubes.models.plus.overlap import tube_overlaps
from mmtexttubes.models.truth import Truth

REACH = 2.15  # half the strip's height, in radii
MIN_REGRESSED_IOU = 0.25


@MODELS.register_module()
class TubeRefineHead(BaseModule):
    """Reads a strip that is wider and longer than the tube, and gives each point a move and a radius.

    Args:
        strides: Those of the pyramid's levels, finest first.
        strip: Rows and columns of the strip, both even.
    """

    def __init__(
        self,
        in_channels: int,
        channels: int = 128,
        fc_channels: int = 512,
        strides: Sequence[int] = (4, 8, 16, 32),
        strip: Sequence[int] = (8, 32),
        num_points: int = 9,
        loss_tube: dict | Sequence[dict] | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.strides, self.num_points, (self.rows, self.columns) = strides, num_points, strip
        widths = in_channels, channels, channels, channels * 3 // 2, channels * 3 // 4
        self.convs = nn.Sequential(
            *(
                ConvModule(widths[k], widths[k + 1], 3, stride, padding=1, norm_cfg=dict(type="BN"))
                for k, stride in enumerate((1, 1, 2, 1))
            )
        )
        self.fc = nn.Sequential(
            nn.Linear(widths[-1] * self.rows * self.columns // 4, fc_channels),
            nn.LayerNorm(fc_channels),
            nn.ReLU(inplace=True),
        )
        self.out = nn.Linear(fc_channels, 1 + 3 * num_points)
        nn.init.normal_(self.out.weight, std=0.001)
        nn.init.zeros_(self.out.bias)
        self.losses = build_tube_losses(loss_tube or dict(type="MatchedL1Loss"))

    def read(self, maps: Sequence[Tensor], tubes: Tensor) -> Tensor:
        """`(B·K, C, rows, columns)`, from the level whose cells are the size of the strip's."""
        radius = curves.mean_radius(tubes)
        wide = torch.cat([tubes[..., :2], REACH * tubes[..., 2:]], -1)
        wide = curves.extend(wide, 1.5 * radius + 0.12 * curves.length(tubes))
        cell = (2 * REACH * radius * curves.length(wide) / (self.rows * self.columns)).sqrt()
        levels = (cell / self.strides[0]).log2().round()
        return Pyramid(maps, self.strides).sample(curves.strip(wide, self.rows, self.columns), levels)

    def forward(self, maps: Sequence[Tensor], proposals: Tensor) -> tuple[Tensor, Tensor]:
        """Corrected tubes `(B, K, P, 3)`, running left to right, and their logits `(B, K)`."""
        tubes = curves.rightwards(curves.resample(proposals, self.num_points))
        hidden = self.fc(self.convs(self.read(maps, tubes)).permute(0, 2, 3, 1).flatten(1))
        raw = self.out(hidden).float().view(tubes.shape[0], -1, self.out.out_features)
        slide, shift, growth = (0.5 * raw[..., 1:]).unflatten(-1, (3, -1)).unbind(-2)
        (along, across), directions = tolerances(tubes), curves.tangents(tubes)
        moves = directions * (slide * along)[..., None] + curves.turn(directions) * (shift * across)[..., None]
        radii = (across * growth.clamp(-1.5, 1.5).exp()).clamp(min=0.5)
        return torch.cat([tubes[..., :2] + moves, radii[..., None]], -1), raw[..., 0]

    def compare(self, tubes: Tensor, truth: Truth) -> tuple[Tensor, Tensor]:
        """Each tube's IoU with each text `(B, K, G)`, and whether it lies mostly in an ignored region."""
        ious, hidden = [], []
        for _, part in truth.chunks():
            iou, share = tube_overlaps(tubes[:, :, None], curves.resample(part.tubes, self.num_points)[:, None])
            ious.append(iou * part.text[:, None])
            hidden.append((share > 0.5) & part.ignored[:, None])
        return torch.cat(ious, 2), torch.cat(hidden, 2).any(2)

    def padded_loss(self, maps: Sequence[Tensor], proposals: Tensor, truth: Truth) -> Terms:
        tubes, logits = self(maps, proposals)
        iou, slot = self.compare(proposals, truth)[0].max(2)
        terms = tube_terms(self.losses, tubes, take(truth.tubes, slot), iou > MIN_REGRESSED_IOU)
        ious, hidden = self.compare(tubes.detach(), truth)
        quality = ((ious.amax(2) - 0.35) / 0.35).clamp(0, 1)
        counted = (quality > 0.4) | ~hidden
        errors = F.binary_cross_entropy_with_logits(logits, quality, reduction="none")
        return terms | {"loss_score": ((errors * counted).sum(), counted.sum())}
