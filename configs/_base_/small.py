# What the small detectors share: a MobileNet, images kept in memory, and Muon.
small_backbone = dict(
    _delete_=True,
    type="TubeTimmNet",
    name="mobilenetv3_large_100.ra_in1k",
    frozen=["se"],  # squeeze-and-excitation holds half of the weights, and so of the optimizer's work
    without=["blocks.6"],
    init_cfg=dict(type="Pretrained"),
)
small_optimizer = dict(
    _delete_=True,
    type="TubeOptimWrapper",
    optimizer=dict(type="TubeMuon", lr=2e-3, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.3)), norm_decay_mult=0, bias_decay_mult=0),
    clip_grad=dict(max_norm=10),
)
small_sampler = dict(type="TextWeightedSampler", power=0.7)
