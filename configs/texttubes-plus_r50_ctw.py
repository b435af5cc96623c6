# TextTubes+ for text that is labelled line by line.
_base_ = "texttubes-plus_r50_totaltext.py"

# Lines are longer than words and bend further.
model = dict(
    proposal_head=dict(num_points=17),
    refine_head=dict(num_points=17, strip=(8, 64)),
    test_cfg=dict(proposal_thr=0.15, min_mismatch=0.6, passes=4),
)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(data_root="data/ctw1500"))
# A folder made by `prepare` names its edition of the test labels; one made by MMOCR holds the second.
val_evaluator = test_evaluator = dict(label_edition="second")
for _resize, _side in zip(_base_.tta_pipeline[1].transforms[0], (400, 600, 1000)):
    _resize.update(short_side=_side, max_side=_side * 5 // 3)
cpu_config = "texttubes-plus_small_ctw"
