# Section 5.4: no polygon NMS. It tests the checkpoint of the paper's config.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(test_cfg=dict(rcnn=dict(polygon_nms=None)))
