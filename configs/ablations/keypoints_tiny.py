# Section 5.6 on generated scenes, beside texttubes_tiny.
_base_ = "../cpu/texttubes_tiny.py"

model = dict(
    roi_head=dict(
        mask_head=dict(_delete_=True, type="TubeKeypointHead", in_channels=32, conv_out_channels=32)
    )
)
