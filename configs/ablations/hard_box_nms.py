# Section 5.2: hard NMS on boxes. It tests the checkpoint of the paper's config.
_base_ = "../texttubes_r50_totaltext.py"

model = dict(test_cfg=dict(rcnn=dict(nms=dict(type="nms"))))
