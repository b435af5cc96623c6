# DBNet with the crops, batch and test size of texttubes-plus_r18_totaltext_cpu, to compare the two on a CPU.
_base_ = "../peers/dbnet_r18.py"

_base_.train_dataloader.dataset.pipeline[-3].update(scale=(320, 320))
_base_.train_dataloader.dataset.pipeline[-2].update(size=(320, 320))
_base_.val_dataloader.dataset.pipeline[1].update(scale=(853, 512))
_base_.test_dataloader.dataset.pipeline[1].update(scale=(853, 512))
train_dataloader = dict(batch_size=4)
default_hooks = dict(checkpoint=dict(interval=500))
cpu_config = None
