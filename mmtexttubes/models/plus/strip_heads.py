"""The networks that read a strip, for `StripRefiner`."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.registry import MODELS
from torch import Tensor, nn

from mmtexttubes.models.plus.refine_head import StripRefiner


@MODELS.register_module()
class TubeRefineHead(StripRefiner):
    """Four convolutions, and a linear layer over the whole strip, whose rows and columns must be even."""

    step = 2

    def __init__(self, in_channels: int, channels: int = 128, fc_channels: int = 512, **kwargs: Any) -> None:
        super().__init__(**kwargs)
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
        _start_small(self.overall, self.local)

    def read(self, features: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
        features = self.convs(features).permute(0, 3, 2, 1).flatten(2)
        overall = self.overall(self.fc(features.flatten(1))).float()
        votes = self.local(features).float() + 0.5 * overall[:, 1:].unflatten(-1, (self.columns // 2, 4))
        return votes, overall[:, 0]


@MODELS.register_module()
class TubeSequenceHead(StripRefiner):
    """Flattens the strip to one row early, and then looks along it with ever wider convolutions."""

    step = 1

    def __init__(
        self, in_channels: int, channels: int = 96, dilations: Sequence[int] = (1, 2, 4, 8), **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        norm = dict(type="BN")
        self.flatten = nn.Sequential(
            ConvModule(in_channels, in_channels, 3, (2, 1), padding=1, norm_cfg=norm),
            ConvModule(in_channels, channels, ((self.rows + 1) // 2, 1), norm_cfg=norm),
        )
        self.place = nn.Linear(5, channels)
        self.along = nn.ModuleList(
            ConvModule(channels, channels, (1, 3), padding=(0, gap), dilation=(1, gap), norm_cfg=norm)
            for gap in dilations
        )
        self.summary = nn.Sequential(nn.Linear(2 * channels, channels), nn.LayerNorm(channels), nn.ReLU())
        self.mix = nn.Sequential(nn.Linear(channels, channels), nn.LayerNorm(channels), nn.ReLU())
        self.votes, self.score = nn.Linear(channels, 4), nn.Linear(channels, 1)
        _start_small(self.votes, self.score)

    def read(self, features: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
        slenderness = inside.sum(-1, keepdim=True).clamp(min=0.1).log() - 2
        place = self.place(torch.cat([inside.tanh(), (inside / 4).tanh(), slenderness], -1))
        row = self.flatten(features) + place[:, None].permute(0, 3, 1, 2)
        for conv in self.along:
            row = row + conv(row)
        row = row.permute(0, 2, 3, 1).flatten(1, 2)
        summary = self.summary(torch.cat([row.mean(1), row.max(1).values], -1))
        return self.votes(self.mix(row + summary[:, None])), self.score(summary)[:, 0]


def _start_small(*layers: nn.Linear) -> None:
    """So that an untrained head returns its proposals."""
    for layer in layers:
        nn.init.normal_(layer.weight, std=0.001)
        nn.init.zeros_(layer.bias)
