# MMOCR's detectors on our datasets, under our metric. Lengths are MMOCR's epochs on Total-Text, in steps.
_base_ = "runtime.py"

train_cfg = dict(type="TubeTrainLoop", val_interval=10000)
val_cfg, test_cfg = dict(type="ValLoop"), dict(type="TestLoop")
optim_wrapper = dict(
    type="OptimWrapper", optimizer=dict(type="SGD", lr=0.007, momentum=0.9, weight_decay=1e-4)
)
train_dataloader = dict(dataset=dict(filter_cfg=dict(filter_empty_gt=True, min_size=32)))
del _base_["tta_model"], _base_["tta_pipeline"]
