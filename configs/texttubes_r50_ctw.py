# The paper's detector on CTW-1500.
_base_ = "texttubes_r50_totaltext.py"

train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(data_root="data/ctw1500"))
# A folder made by `prepare` names its edition of the test labels; one made by MMOCR holds the second.
val_evaluator = test_evaluator = dict(label_edition="second")
for _resize, _side in zip(_base_.tta_pipeline[1].transforms[0], (400, 600, 1000)):
    _resize.update(short_side=_side, max_side=_side * 5 // 3)
cpu_config = "texttubes_small_ctw"
