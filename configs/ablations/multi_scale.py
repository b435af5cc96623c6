# Section 5.4: testing at three scales, as --tta does. It tests the checkpoint of the paper's config.
_base_ = "../texttubes_r50_totaltext.py"

tta = True
