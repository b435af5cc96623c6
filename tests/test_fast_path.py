"""The padded, whole-batch code against stock MMDetection, and its static shapes."""

import copy

import numpy as np
import pytest
import torch
import torchvision
from mmengine.structures import InstanceData
from shapes import arc, batch_of, build, line, random_tube, sample_of

import mmtexttubes.register  # noqa: F401
from mmtexttubes import Tubes
from mmtexttubes.apis.configs import load_config
from mmtexttubes.geometry import curves
from mmtexttubes.models.layers import winograd
from mmtexttubes.models.layers.fast_conv import speed_up
from mmtexttubes.models.layers.pyramid import Pyramid
from mmtexttubes.models.layers.select import draw, greedy, soft_nms
from mmtexttubes.models.losses.terms import normalize
from mmtexttubes.models.paper.boxes import assign, box_overlaps, sample
from mmtexttubes.models.paper.roi_head import pool
from mmtexttubes.models.plus.overlap import mismatch, tube_overlaps
from mmtexttubes.models.truth import image_sizes, pad_truth

CPU = torch.device("cpu")
BOTH = ["texttubes_tiny", "texttubes_demo"]


def random_boxes(rng, count, size=192):
    corners = rng.uniform(0, 0.6 * size, (count, 2))
    return torch.tensor(
        np.hstack([corners, corners + rng.uniform(0.05, 0.4, (count, 2)) * size]), dtype=torch.float32
    )


def samples_with(rng, *counts):
    return [sample_of([random_tube(rng, size=192) for _ in range(count)]) for count in counts]


@pytest.fixture
def paper(tiny_paper_cfg):
    """Samplers that take everything leave no chance in the losses."""
    cfg = tiny_paper_cfg().model
    cfg.train_cfg.rpn.sampler.num, cfg.train_cfg.rcnn.sampler.num = 10**5, 2000
    cfg.roi_head.bbox_roi_extractor.roi_layer.sampling_ratio = 2
    return build(cfg)


@pytest.mark.parametrize("counts", [(5, 0, 2), (300,)])
def test_assignment_is_mmdetections(paper, rng, counts):
    samples = [packed["data_samples"] for packed in samples_with(rng, *counts)]
    boxes = random_boxes(rng, 3000)
    for assigner in (paper.rpn_head.assigner, paper.roi_head.bbox_assigner):
        usable = torch.ones(len(samples), 3000, dtype=torch.bool)
        positive, negative, slot = assign(boxes[None], usable, pad_truth(samples, CPU), assigner)
        stock = [assigner.assign(InstanceData(priors=boxes), s.gt_instances).gt_inds for s in samples]
        assert positive.any()
        assert torch.equal(torch.where(positive, slot + 1, negative.long() - 1), torch.stack(stock))


def test_sampling_fills_its_quota_with_positives_first(paper, rng):
    truth = pad_truth([packed["data_samples"] for packed in samples_with(rng, 30, 1, 0)], CPU)
    head, boxes = paper.roi_head, random_boxes(rng, 3000)[None]
    head.bbox_sampler.num, usable = 64, torch.ones(3, 3000, dtype=torch.bool)
    chosen, _, is_positive, real = sample(boxes, usable, truth, head.bbox_assigner, head.bbox_sampler)
    positive = assign(boxes, usable, truth, head.bbox_assigner)[0]
    assert real.all() and all(len(set(row)) == 64 for row in chosen.tolist())
    assert torch.equal(is_positive, positive.gather(1, chosen))
    assert torch.equal(is_positive, torch.arange(64) < positive.sum(1, keepdim=True).clamp(max=16))


def test_draws_follow_their_weights():
    torch.manual_seed(0)
    chosen, real = draw(torch.tensor([[1.0, 3, 0]]).expand(4000, 3), 3)
    assert (chosen[:, 0] == 1).float().mean() == pytest.approx(0.75, abs=0.03)
    assert real[:, :2].all() and not real[:, 2].any()


def test_losses_are_mmdetections(paper, rng):
    from mmdet.models.roi_heads import StandardRoIHead
    from mmdet.models.utils import unpack_gt_instances

    batch = batch_of(paper, samples_with(rng, 4, 2))
    samples, maps = batch["data_samples"], paper.extract_feat(batch["inputs"])
    for one in samples:
        one.set_metainfo(dict(pad_shape=(192, 192)))
    truth, rpn = pad_truth(samples, CPU), paper.rpn_head
    ours = normalize(rpn.padded_loss(rpn.levels(maps), image_sizes(samples, CPU), truth))
    instances, _, metas = unpack_gt_instances(samples)
    stock = {name: sum(levels) for name, levels in rpn.loss_by_feat(*rpn(maps), instances, metas).items()}
    torch.testing.assert_close(ours, stock, rtol=1e-4, atol=1e-7)

    proposals = [InstanceData(bboxes=random_boxes(rng, count)) for count in (150, 90)]
    ours = paper.roi_head.loss(maps, proposals, samples)
    paper.roi_head.mask_head = None
    stock = StandardRoIHead.loss(paper.roi_head, maps, proposals, samples)
    for name in ("loss_cls", "loss_bbox"):
        torch.testing.assert_close(ours[name], stock[name], rtol=1e-4, atol=1e-7)


def test_pooling_is_roi_align(paper, rng):
    maps = [torch.randn(2, 32, 320 // stride, 384 // stride) for stride in (4, 8, 16)]
    boxes = torch.stack([random_boxes(rng, 40, 320) * torch.tensor([0.3, 0.3, 1, 1]) for _ in range(2)])
    rois = torch.cat([torch.arange(2.0).repeat_interleave(40)[:, None], boxes.flatten(0, 1)], 1)
    extractor = paper.roi_head.bbox_roi_extractor
    ours = pool(Pyramid(maps, (4, 8, 16)), boxes, extractor)
    torch.testing.assert_close(ours, extractor(maps, rois), atol=1e-4, rtol=0)


def test_matrix_nms_agrees_with_the_sequential_kinds(rng):
    boxes, scores = random_boxes(rng, 300), torch.linspace(1, 0.1, 300)
    ious = box_overlaps(boxes, boxes)[0]
    assert greedy(ious > 0.5).nonzero()[:, 0].tolist() == torchvision.ops.nms(boxes, scores, 0.5).tolist()
    expected, waiting = scores.clone(), torch.ones(300, dtype=torch.bool)
    while waiting.any():
        top = (expected * waiting).argmax()
        waiting[top] = False
        expected[waiting] *= torch.where(ious[top] > 0.5, 1 - ious[top], 1)[waiting]
    ours = soft_nms(ious[None], scores[None], 0.5, 0.05)[0]
    torch.testing.assert_close(ours * (ours > 0.05), expected * (expected > 0.05))


def test_estimated_overlaps_are_near_the_exact_ones(rng):
    a = np.stack([random_tube(rng, 9) for _ in range(200)])
    b = a + rng.normal(0, 4, (200, 1, 3)).astype(np.float32) * np.float32([1, 1, 0.2])
    exact = np.array(
        [p.intersection(q).area / p.union(q).area for p, q in zip(Tubes(a).to_shapes(), Tubes(b).to_shapes())]
    )
    assert abs(tube_overlaps(torch.tensor(a), torch.tensor(b))[0].numpy() - exact).mean() < 0.04


@pytest.mark.parametrize("offset", [0, 8000])
def test_proposal_nms_tells_duplicates_from_neighbours(offset):
    tubes = np.stack([arc(4), arc(4, 102)[::-1], arc(4, 78), arc(4, half_width=30)]) + np.float32(
        [offset, offset, 0]
    )
    assert (mismatch(torch.tensor(tubes)[None])[0, 0] < 0.6).tolist() == [True, True, False, False]


@pytest.mark.parametrize("name", BOTH)
def test_ignored_regions_are_neither_text_nor_background(name):
    model = build(load_config(name).model)
    region = line((20, 100), (170, 100), 40)
    truth = pad_truth([sample_of([region], [True])["data_samples"]], CPU)
    if name == "texttubes_tiny":
        boxes = torch.tensor([[[30.0, 70, 100, 130], [20, 60, 170, 140], [0, 0, 50, 50]]])
        positive, negative, _ = assign(
            boxes, torch.ones(1, 3, dtype=torch.bool), truth, model.rpn_head.assigner
        )
        assert not positive.any() and negative.tolist() == [[False, False, True]]
    else:
        cells = model.proposal_head(model.extract_feat(torch.randn(1, 3, 192, 192)))
        terms, _ = model.proposal_head.padded_loss(cells, truth, 4)
        pull = torch.autograd.grad(terms["loss_score_proposal"][0], cells.raw)[0][0, :, 0]
        distance, beside = curves.distance_to_axis(cells.centres, torch.tensor(region))
        assert (pull[beside & (distance < 40)] == 0).all() and (pull[distance > 60] > 0).all()


@pytest.mark.parametrize("name", BOTH)
def test_the_loss_is_one_static_graph(name, rng):
    """Other images and other numbers of instances, padded as on a GPU, reuse the one graph."""
    model, graphs = build(load_config(name).model), []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    step = torch.compile(type(model).padded_loss, backend=backend, fullgraph=True, dynamic=False)
    for counts in [(3, 1), (0, 7)]:
        batch = batch_of(model, samples_with(rng, *counts))
        samples = batch["data_samples"]
        truth = pad_truth(samples, CPU, slots=8)
        inputs = batch["inputs"], image_sizes(samples, CPU), truth
        torch.manual_seed(0)
        traced = normalize(step(model, *inputs))
        torch.manual_seed(0)
        torch.testing.assert_close(traced, normalize(model.padded_loss(*inputs)), rtol=1e-3, atol=1e-4)
    assert len(graphs) == 1
    values = [node.meta.get("example_value") for node in graphs[0].graph.nodes]
    assert all(type(n) is int for value in values if isinstance(value, torch.Tensor) for n in value.shape)


@pytest.mark.parametrize("name", [*BOTH, "keypoints_tiny"])
def test_nothing_is_read_back_or_left_on_the_host(name, rng):
    """The meta device holds no values, and like a GPU refuses host tensors."""
    model = build(load_config(name).model).to("meta")
    batch = batch_of(model, samples_with(rng, 3, 0))
    model.parse_losses(model(**batch, mode="loss"))[0].backward()
    assert all(weight.grad is not None for weight in model.parameters())
    with torch.no_grad():
        tubes, scores, _ = model.eval().padded_predict(batch["inputs"], torch.ones(2, 2, device="meta"), 16)
    assert tubes.shape[:2] == scores.shape == (2, 16)


@pytest.mark.parametrize("shape", [(2, 8, 9, 14), (1, 8, 120, 96), (70, 8, 14, 14)])
def test_winograd_is_a_convolution(shape):
    torch.manual_seed(0)
    inputs = [torch.randn(size, requires_grad=True) for size in (shape, (5, 8, 3, 3), (5,))]
    ours, direct = winograd.Convolution.apply(*inputs), torch.conv2d(*inputs, padding=1)
    torch.testing.assert_close(ours, direct, atol=1e-3, rtol=0)
    upstream = torch.randn_like(direct)
    for a, b in zip(*(torch.autograd.grad(result, inputs, upstream) for result in (ours, direct))):
        assert (a - b).abs().max() < 1e-4 * b.abs().max()


def test_folding_changes_no_result_and_follows_new_weights():
    stock = build(
        dict(type="mmdet.ResNet", depth=18, num_stages=2, strides=(1, 2), dilations=(1, 1), out_indices=[1])
    )
    for name, value in stock.state_dict().items():
        if "bn" in name and value.ndim:
            value.uniform_(0.5, 1.5)
    fast, x = copy.deepcopy(stock), torch.randn(2, 3, 64, 96)
    speed_up(fast)
    assert fast.state_dict().keys() == stock.state_dict().keys()
    for _ in range(2):
        stock.eval(), fast.eval()
        with torch.no_grad():
            expected = stock(x)[0]
            assert (fast(x)[0] - expected).abs().max() < 1e-4 * expected.abs().max()
        for model in (stock, fast):
            model.layer2[0].bn1.weight.data *= 2
    for model in (stock, fast):
        model.train()
        model(x)[0].mean().backward()
    for a, b in zip(fast.parameters(), stock.parameters()):
        assert (a.grad - b.grad).abs().max() < 1e-2 * b.grad.abs().max()
