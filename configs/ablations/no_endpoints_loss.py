# Equation 2 without its endpoints term.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(roi_head=dict(mask_head=dict(loss_tube=dict(endpoints_weight=0))))
