# Equation 2 without its spread term.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(roi_head=dict(mask_head=dict(loss_tube=dict(spread_weight=0))))
