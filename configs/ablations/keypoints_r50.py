# Section 5.6: 14 vertices as heat maps, on the same trunk.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(roi_head=dict(mask_head=dict(_delete_=True, type="TubeKeypointHead", num_vertices=14)))
