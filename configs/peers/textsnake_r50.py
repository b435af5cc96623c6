# MMOCR's TextSnake.
_base_ = ["mmocr::textdet/textsnake/_base_textsnake_resnet50_fpn-unet.py", "../_base_/peer.py"]

model = dict(backbone=dict(init_cfg=dict(checkpoint="hf://timm/resnet50.tv_in1k")))
train_dataloader = dict(batch_size=4, dataset=dict(pipeline=_base_.train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=_base_.test_pipeline))
train_cfg = dict(max_iters=376500)
param_scheduler = [dict(type="PolyLR", power=0.9, eta_min=1e-7, by_epoch=False, end=376500)]
auto_scale_lr = dict(base_batch_size=4)
supports_amp = False  # as MMOCR's manual lists it
