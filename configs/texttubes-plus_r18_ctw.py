# The small TextTubes+, for lines.
_base_ = "texttubes-plus_r50_ctw.py"

model = dict(
    backbone=dict(depth=18, init_cfg=dict(checkpoint="hf://timm/resnet18.tv_in1k")),
    neck=dict(in_channels=[64, 128, 256, 512], out_channels=96),
    proposal_head=dict(in_channels=96),
    refine_head=dict(in_channels=96, channels=96),
)
