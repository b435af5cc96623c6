# Equation 4 with α = 0, where the paper's config has 0.5.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(roi_head=dict(mask_head=dict(loss_tube=dict(alpha=0))))
