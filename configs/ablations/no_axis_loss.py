# Equation 2 without its axis term.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(roi_head=dict(mask_head=dict(loss_tube=dict(axis_weight=0))))
