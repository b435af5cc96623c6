# The small TextTubes+ at a size that a CPU can train.
_base_ = "../texttubes-plus_r18_totaltext.py"

model = dict(train_cfg=dict(num_proposals=16))
_resize, _, _crop = _base_.train_dataloader.dataset.pipeline[2].transforms
_resize.update(short_side=512, zoom=(0.45, 1.4))
_crop.update(size=(320, 320))
for _loader in (_base_.val_dataloader, _base_.test_dataloader):
    _loader.dataset.pipeline[1].update(short_side=512, max_side=853)
for _resize, _side in zip(_base_.tta_pipeline[1].transforms[0], (320, 512, 768)):
    _resize.update(short_side=_side, max_side=_side * 5 // 3)
del _loader, _resize, _crop, _, _side
_base_.param_scheduler[0].update(end=600)
train_dataloader = dict(batch_size=4)
default_hooks = dict(checkpoint=dict(interval=500))
auto_schedule = dict(epochs=8, min_iters=500)
cpu_config = None
