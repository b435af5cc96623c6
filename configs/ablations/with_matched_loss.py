# The paper's loss plus the matched L1.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(roi_head=dict(mask_head=dict(loss_tube=[dict(type="TubeLoss"), dict(type="MatchedL1Loss")])))
