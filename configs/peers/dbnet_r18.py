# MMOCR's DBNet, giving polygons where its own config gives quadrilaterals.
_base_ = ["mmocr::textdet/dbnet/_base_dbnet_resnet18_fpnc.py", "../_base_/peer.py"]

model = dict(
    backbone=dict(init_cfg=dict(checkpoint="hf://timm/resnet18.tv_in1k")),
    det_head=dict(postprocessor=dict(text_repr_type="poly")),
)
train_dataloader = dict(batch_size=16, dataset=dict(pipeline=_base_.train_pipeline))
val_dataloader = test_dataloader = dict(dataset=dict(pipeline=_base_.test_pipeline))
train_cfg = dict(max_iters=94100)
param_scheduler = [dict(type="PolyLR", power=0.9, eta_min=1e-7, by_epoch=False, end=94100)]
auto_scale_lr = dict(base_batch_size=16)
