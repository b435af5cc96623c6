# Section 3.2: 4 medial points, where the paper's config has 5.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(roi_head=dict(mask_head=dict(num_points=4)))
