# The paper's detector at a size that a CPU can train.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(
    rpn_head=dict(anchor_generator=dict(scales=[6])),
    train_cfg=dict(rpn_proposal=dict(nms_pre=300, max_per_img=300), rcnn=dict(sampler=dict(num=48))),
)
_base_.train_dataloader.dataset.pipeline[2].transforms[0].update(short_side=(224, 288), max_side=384)
_base_.val_dataloader.dataset.pipeline[1].update(short_side=384, max_side=640)
_base_.test_dataloader.dataset.pipeline[1].update(short_side=384, max_side=640)
default_hooks = dict(checkpoint=dict(interval=250))
