# A last, gentle stage for a trained texttubes-plus_small_totaltext, on crops that hold large words and their setting.
_base_ = "../texttubes-plus_small_totaltext.py"

model = dict(proposal_head=dict(num_regressed=192), train_cfg=dict(num_proposals=20))
_resize, _, _crop = _base_.train_dataloader.dataset.pipeline[1].transforms
_resize.update(zoom=(0.6, 1.8))
_crop.update(size=(352, 352))
del _resize, _crop, _
# After this stage, a smaller image scores the same.
_base_.val_dataloader.dataset.pipeline[1].update(short_side=576, max_side=960)
_base_.test_dataloader.dataset.pipeline[1].update(short_side=576, max_side=960)
train_dataloader = dict(batch_size=4)
optim_wrapper = dict(optimizer=dict(lr=7e-4))
auto_schedule = dict(epochs=9)
auto_scale_lr = dict(base_batch_size=4)
