"""Corrects and scores a tube from the features along it."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmtexttubes.geometry import curves
from mmtexttubes.models.layers.pyramid import Pyramid
from mmtexttubes.models.layers.select import take
from mmtexttubes.models.losses.terms import Terms, build_tube_losses, tube_terms
from mmtexttubes.models.plus.overlap import tube_overlaps
from mmtexttubes.models.plus.teaching import end_columns, with_near_misses
from mmtexttubes.models.truth import Truth

REACH = 2.15  # half the strip's height, in radii
MIN_REGRESSED_IOU = 0.25
END_DOUBT = 0.12  # how far from a proposal's end the true one is expected, as a share of the strip


class Refined(NamedTuple):
    tubes: Tensor  # (B, K, P, 3)
    logits: Tensor  # (B, K)
    centres: Tensor  # (B, K, columns / 2, 2), of the columns that vote
    ends: Tensor  # (B, K, 2, columns / 2): their logits for being the start, and the end


def prolong(tubes: Tensor, distance: Tensor) -> Tensor:
    """Add three points at each end, up to `(...)` pixels beyond it, that go on bending as the end does."""
    shares, distance = curves.linspace(1 / 3, 1, 3, tubes)[:, None], distance[..., None, None, None]
    both = torch.stack([tubes.flip(-2), tubes], -3)
    steps = curves.segments(both[..., -4:, :])
    last, earlier = curves.unit(steps[..., -1:, :]), curves.unit(steps[..., :1, :])
    span = curves.norm(steps[..., -1:, :]).clamp(min=1e-2)[..., None]
    bend = (curves.cross(earlier, last)[..., None] * distance / (2 * span)).clamp(-1, 1)
    angles = bend * (shares + span / distance) / 2
    moves = (last * angles.cos() + curves.turn(last) * angles.sin()) * shares * distance
    before, after = (both[..., -1:, :] + F.pad(moves, (0, 1))).unbind(-3)
    return torch.cat([before.flip(-2), tubes, after], -2)


@MODELS.register_module()
class TubeRefineHead(BaseModule):
    """Reads a strip that is wider and longer than the tube, and finds the text within it.

    Every other column of the strip gives the text's offset and radius there, and votes on where it starts and
    ends. The result follows the strip, so a second pass can grow a line further along its curve.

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
        self.overall = nn.Linear(fc_channels, 1 + 4 * self.columns // 2)
        self.local = nn.Linear(widths[-1] * self.rows // 2, 4)
        for layer in (self.overall, self.local):
            nn.init.normal_(layer.weight, std=0.001)
            nn.init.zeros_(layer.bias)
        self.losses = build_tube_losses(loss_tube or dict(type="MatchedL1Loss"))

    def read(self, pyramid: Pyramid, wide: Tensor) -> tuple[Tensor, Tensor]:
        """Four outputs for every other column of each strip, `(B, K, columns / 2, 4)`, and logits `(B, K)`."""
        cell = (2 * curves.mean_radius(wide) * curves.length(wide) / (self.rows * self.columns)).sqrt()
        levels = (cell / self.strides[0]).log2().round()  # whose cells are the size of the strip's
        features = self.convs(pyramid.sample(curves.strip(wide, self.rows, self.columns), levels))
        features = features.permute(0, 3, 2, 1).flatten(2)
        overall = (
            self.overall(self.fc(features.flatten(1)))
            .float()
            .view(wide.shape[0], -1, self.overall.out_features)
        )
        local = self.local(features).float().view(wide.shape[0], -1, self.columns // 2, 4)
        return local + 0.5 * overall[..., 1:].unflatten(-1, (self.columns // 2, 4)), overall[..., 0]

    def refine(self, pyramid: Pyramid, proposals: Tensor) -> Refined:
        tubes = curves.rightwards(curves.resample(proposals, self.num_points))
        radius, length = curves.mean_radius(tubes)[..., None], curves.length(tubes)[..., None]
        margin = 2 * radius + 0.15 * length
        wide = torch.cat([tubes[..., :2], (REACH * radius).expand_as(tubes[..., 0])[..., None]], -1)
        wide = prolong(wide, margin[..., 0])
        raw, logits = self.read(pyramid, wide)
        offset, growth, *votes = raw.unbind(-1)

        count = self.columns // 2
        places = curves.linspace(0.5 / self.columns, 1 - 1.5 / self.columns, count, tubes)
        centres = curves.sample(wide, places)[..., :2]
        axis = centres + curves.turn(curves.tangents(centres)) * (0.5 * offset * radius)[..., None]
        radii = (radius * (0.3 * growth).clamp(-1.5, 1.5).exp()).clamp(min=0.5)

        numbers, inset = curves.linspace(0, count - 1, count, tubes), margin / (length + 2 * margin)
        doubts = (places - torch.stack([inset, 1 - inset], -2)) / END_DOUBT
        ends = 2 * torch.stack(votes, -2) - doubts**2 / 2
        start, end = (ends.softmax(-1) * numbers).sum(-1, keepdim=True).unbind(-2)
        positions = start + (end - start) * curves.linspace(0, 1, self.num_points, tubes)
        blend = (1 - (positions[..., None] - numbers).abs()).clamp(min=0)
        tubes = (blend[..., None] * torch.cat([axis, radii[..., None]], -1)[:, :, None]).sum(-2)
        return Refined(tubes, logits, centres, ends)

    def forward(self, maps: Sequence[Tensor], tubes: Tensor, passes: int = 1) -> tuple[Tensor, Tensor]:
        """Corrected tubes `(B, K, P, 3)` and their logits `(B, K)`."""
        pyramid = Pyramid(maps, self.strides)
        for _ in range(passes):
            tubes, logits, *_ = self.refine(pyramid, tubes)
        return tubes, logits

    def compare(self, tubes: Tensor, truth: Truth) -> tuple[Tensor, Tensor]:
        """Each tube's IoU with each text `(B, K, G)`, and whether it lies mostly in an ignored region."""
        ious, hidden = [], []
        for _, part in truth.chunks():
            iou, share = tube_overlaps(
                tubes[:, :, None], curves.resample(part.tubes, self.num_points)[:, None]
            )
            ious.append(iou * part.text[:, None])
            hidden.append((share > 0.5) & part.ignored[:, None])
        return torch.cat(ious, 2), torch.cat(hidden, 2).any(2)

    def padded_loss(self, maps: Sequence[Tensor], proposals: Tensor, truth: Truth) -> Terms:
        proposals = with_near_misses(proposals, truth)
        tubes, logits, centres, ends = self.refine(Pyramid(maps, self.strides), proposals)
        iou, slot = self.compare(proposals, truth)[0].max(2)
        targets, regressed = take(truth.tubes, slot), iou > MIN_REGRESSED_IOU
        terms = tube_terms(self.losses, tubes, targets, regressed)
        surprise = -(end_columns(targets, centres) * ends.log_softmax(-1)).sum(-1).mean(-1)
        terms["loss_ends"] = 0.5 * (surprise * regressed).sum(), regressed.sum()
        ious, hidden = self.compare(tubes.detach(), truth)
        quality = ((ious.amax(2) - 0.35) / 0.35).clamp(0, 1)
        counted = (quality > 0.4) | ~hidden
        errors = F.binary_cross_entropy_with_logits(logits, quality, reduction="none")
        return terms | {"loss_score": ((errors * counted).sum(), counted.sum())}
