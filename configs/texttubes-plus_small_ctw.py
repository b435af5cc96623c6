# TextTubes+ on a MobileNet, sized for a CPU, for text that is labelled line by line.
_base_ = "texttubes-plus_small_totaltext.py"

# Lines are longer than words and bend further, so a crop shows more of the image.
model = dict(
    proposal_head=dict(num_points=17, num_regressed=128),
    refine_head=dict(num_points=17, strip=(8, 48), dilations=(1, 2, 4, 8, 16)),
    train_cfg=dict(num_proposals=12),
    test_cfg=dict(proposal_thr=0.15, min_mismatch=0.6, passes=4),
)
_resize, _, _crop = _base_.train_dataloader.dataset.pipeline[1].transforms
_resize.update(zoom=(0.45, 1.05))
_crop.update(size=(288, 288))
_base_.val_dataloader.dataset.pipeline[1].update(short_side=448, max_side=747)
_base_.test_dataloader.dataset.pipeline[1].update(short_side=448, max_side=747)
for _resize, _side in zip(_base_.tta_pipeline[1].transforms[0], (320, 448, 640)):
    _resize.update(short_side=_side, max_side=_side * 5 // 3)
del _resize, _crop, _, _side

train_dataloader = dict(batch_size=5, dataset=dict(data_root="data/ctw1500"))
val_dataloader = test_dataloader = dict(dataset=dict(data_root="data/ctw1500"))
# A folder made by `prepare` names its edition of the test labels; one made by MMOCR holds the second.
val_evaluator = test_evaluator = dict(label_edition="second")
auto_schedule = dict(epochs=14)
auto_scale_lr = dict(base_batch_size=5)
