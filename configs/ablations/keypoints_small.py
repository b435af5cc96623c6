# Section 5.6 on a CPU, beside texttubes_small_ctw.
_base_ = "../texttubes_small_ctw.py"

_head = dict(type="TubeKeypointHead", in_channels=64, conv_out_channels=32, norm_cfg=dict(type="BN"))
model = dict(roi_head=dict(mask_head=dict(_head, _delete_=True)))
