# A tiny TextTubes+ that learns `generate --style simple` from nothing, in minutes on a CPU.
_base_ = "texttubes-plus_r50_totaltext.py"

model = dict(
    backbone=dict(_delete_=True, type="TubeTinyNet", widths=[16, 24, 48, 64], depths=[1, 1, 2, 3]),
    neck=dict(in_channels=[24, 48, 64], out_channels=32, num_outs=3),
    proposal_head=dict(in_channels=32, strides=(8, 16), num_convs=2, num_regressed=64),
    refine_head=dict(in_channels=32, channels=32, fc_channels=128, strides=(4, 8, 16), strip=(6, 20)),
    train_cfg=dict(num_proposals=12),
    test_cfg=dict(proposal_thr=0.15, min_mismatch=0.6),
)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        data_root="data/simple",
        pipeline=[
            _base_.load_image,
            dict(
                type="TubeChain",
                transforms=[
                    dict(type="TubeResize", short_side=192, zoom=(0.85, 1.15)),
                    dict(type="TubeQuarterTurn"),
                    dict(type="TubeCrop", size=(160, 160)),
                ],
            ),
            dict(type="TubeColorJitter"),
            dict(type="PackTubeInputs", with_boxes=False),
        ],
    ),
)
val_dataloader = test_dataloader = dict(
    batch_size=8,
    dataset=dict(
        data_root="data/simple",
        pipeline=[
            _base_.load_image,
            dict(type="TubeResize", short_side=192, max_side=768),
            _base_.load_labels,
            _base_.pack,
        ],
    ),
)
for _resize, _side in zip(_base_.tta_pipeline[1].transforms[0], (160, 192, 256)):
    _resize.update(short_side=_side, max_side=4 * _side)

train_cfg = dict(max_iters=1000, val_interval=1000)
auto_schedule = None
optim_wrapper = dict(optimizer=dict(lr=4e-3), paramwise_cfg=None)
param_scheduler = [
    dict(type="LinearLR", start_factor=0.05, by_epoch=False, end=30),
    dict(type="LinearLR", start_factor=1, end_factor=0.01, by_epoch=False, begin=400, end=1000),
]
default_hooks = dict(checkpoint=dict(interval=250))
cpu_config = None
