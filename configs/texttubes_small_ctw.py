# The paper's heads and loss on a MobileNet, sized for a CPU, for text that is labelled line by line.
_base_ = "texttubes_small_totaltext.py"

# Lines are longer than words, so a crop shows more of the image.
_base_.train_dataloader.dataset.pipeline[1].transforms[0].update(zoom=(0.45, 1.05))
_base_.val_dataloader.dataset.pipeline[1].update(short_side=448, max_side=747)
_base_.test_dataloader.dataset.pipeline[1].update(short_side=448, max_side=747)
for _resize, _side in zip(_base_.tta_pipeline[1].transforms[0], (320, 448, 640)):
    _resize.update(short_side=_side, max_side=_side * 5 // 3)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(data_root="data/ctw1500"))
# A folder made by `prepare` names its edition of the test labels; one made by MMOCR holds the second.
val_evaluator = test_evaluator = dict(label_edition="second")
