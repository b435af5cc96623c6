import json
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from mmengine.registry import MODELS
from shapes import batch_of, sample_of, untrained

from mmtexttubes import TextTubesInferencer
from mmtexttubes.apis.demo import SAMPLE
from mmtexttubes.checkpoints.lookup import find_model
from mmtexttubes.cli.main import main
from mmtexttubes.deploy import export as exporting
from mmtexttubes.deploy import quantize
from mmtexttubes.deploy.rewrites import suit_8_bits
from mmtexttubes.deploy.shortcuts import take_shortcuts
from mmtexttubes.errors import UserError
from mmtexttubes.training.configs import load_config
from mmtexttubes.training.saving import plain

onnx = pytest.importorskip("onnx")


@pytest.fixture(scope="module")
def exported(checkpoint, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "model.onnx"
    assert exporting.export(checkpoint, path)["agreement"] > 0.98
    return path


@pytest.fixture(scope="module")
def photo(scenes):
    return scenes / "textdet_imgs/test/000000.jpg"


def both(checkpoint, exported, image, **options):
    inferencers = [TextTubesInferencer(model, device="cpu", **options) for model in (checkpoint, exported)]
    inferencers[0].network.model.bf16 = False
    return [inferencer(image)[0] for inferencer in inferencers]


def test_the_file_finds_500_instances(checkpoint, exported, photo, monkeypatch):
    monkeypatch.setattr("mmtexttubes.inference.scale.CROWDED", np.inf)  # all in one run of the network
    one = cv2.imread(str(photo))
    copies = int((600 / len(TextTubesInferencer(exported, threshold=0.2)(one)[0].scores)) ** 0.5) + 1
    eager, deployed = both(
        checkpoint, exported, np.tile(one, (copies, copies, 1)), short_side=192 * copies, threshold=0.2
    )
    assert len(deployed.scores) >= 500
    assert len(deployed.scores) == pytest.approx(len(eager.scores), rel=0.01)


def test_the_papers_detector_exports(tiny_paper_cfg, photo, tmp_path):
    torch.manual_seed(0)
    cfg = tiny_paper_cfg(**{"model.test_cfg.rpn.nms_pre": 40})
    own = {"config": plain(cfg.to_dict()), "threshold": 0.3}
    torch.save(
        {"state_dict": MODELS.build(cfg.model).state_dict(), "meta": {"mmtexttubes": own}},
        tmp_path / "paper.pth",
    )
    figures = exporting.export(tmp_path / "paper.pth", tmp_path / "paper.onnx", images=photo)
    assert figures["candidates_checked"] > 20
    eager, deployed = both(tmp_path / "paper.pth", tmp_path / "paper.onnx", cv2.imread(str(photo))[:, :150])
    assert len(eager.scores)
    np.testing.assert_allclose(deployed.scores[:5], eager.scores[:5], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (
            "texttubes-plus_small_totaltext",
            {"model.test_cfg.proposal_thr": 0.0, "model.test_cfg.nms_pre": 30},
        ),
        ("texttubes_small_totaltext", {"model.test_cfg.rpn.nms_pre": 10}),
    ],
)
def test_the_small_detectors_export(name, options, photo, tmp_path):
    options = options | {"test_dataloader.dataset.pipeline.1.short_side": 160}
    own = {"config": plain(load_config(name, options=options).to_dict())}
    model = untrained(name)
    with torch.no_grad():  # random weights fade out, and equal scores leave the choice of candidates open
        for _ in range(30):
            model(**batch_of(model, [sample_of([], image=cv2.imread(str(photo)))] * 2), mode="loss")
    torch.save({"state_dict": model.state_dict(), "meta": {"mmtexttubes": own}}, tmp_path / "small.pth")
    figures = exporting.export(tmp_path / "small.pth", tmp_path / "small.onnx", images=photo)
    assert figures["candidates_checked"] > 10 and figures["agreement"] > 0.95


def test_a_threshold_spares_work_and_changes_no_result(checkpoint, exported, photo):
    image = np.tile(cv2.imread(str(photo)), (2, 2, 1))

    networks = {model: TextTubesInferencer(model, device="cpu").network for model in (checkpoint, exported)}

    def scores(model, threshold):
        return np.sort(networks[model]([image], threshold)[0][1])

    for model in checkpoint, exported:
        everything = scores(model, 0)
        cut = 0.98 * float(everything[-1])
        spared = scores(model, cut)
        assert len(spared) < len(everything)
        np.testing.assert_allclose(spared[spared >= cut], everything[everything >= cut], atol=1e-3)
        np.testing.assert_array_equal(scores(model, 0), everything)  # a threshold leaves no trace


def test_int8_is_smaller_and_standard(checkpoint, exported, photo, tmp_path, capsys):
    target = tmp_path / "small.onnx"
    assert (
        main(["export", str(checkpoint), str(target), "--int8", "--images", str(photo.parent), "--json"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["agreement"] > 0.8
    assert target.stat().st_size < 0.6 * exported.stat().st_size
    assert {(node.domain, node.op_type == "QuantizeLinear") for node in onnx.load(target).graph.node} == {
        ("", 0),
        ("", 1),
    }
    assert "Constant" not in {node.op_type for node in onnx.load(target).graph.node}  # it is folded


def test_detect_and_the_documented_script_need_no_torch(exported, photo, tmp_path):
    script = re.search(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/export.md").read_text(), re.S
    )[1]
    (tmp_path / "model.onnx").write_bytes(exported.read_bytes())
    (tmp_path / "photo.jpg").write_bytes(photo.read_bytes())
    code = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        "sys.modules.update(dict.fromkeys(['torch', 'mmengine', 'mmcv', 'mmdet', 'mmocr']))\n"
        f"{script}\n"
        "from mmtexttubes.cli.main import main; main(['detect', 'model.onnx', 'photo.jpg', '--lines'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    *printed, record = done.stdout.splitlines()
    assert len(printed) == len(json.loads(record)["instances"]) > 0


def test_a_file_that_disagrees_is_not_written(checkpoint, exported, tmp_path, monkeypatch):
    run = exporting.ExportedNetwork.__call__
    monkeypatch.setattr(exporting, "_trace", lambda _: onnx.load(exported))
    monkeypatch.setattr(exporting.ExportedNetwork, "__call__", lambda *a: [(t + 2, s) for t, s in run(*a)])
    with pytest.raises(UserError, match="agrees on only"):
        exporting.export(checkpoint, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_refusals(checkpoint, exported, tmp_path):
    with pytest.raises(UserError, match="--overwrite"):
        exporting.export(checkpoint, exported)
    with pytest.raises(UserError, match="--images"):
        exporting.export(checkpoint, tmp_path / "a.onnx", int8=True)
    model = onnx.load(exported)
    for props, message in [({}, "not written by"), ({"mmtexttubes": '{"format_version": 2}'}, "upgrade")]:
        onnx.helper.set_model_props(model, props)
        onnx.save(model, tmp_path / "other.onnx")
        with pytest.raises(UserError, match=message):
            TextTubesInferencer(tmp_path / "other.onnx")
    (tmp_path / "cut.onnx").write_bytes(exported.read_bytes()[:999])
    with pytest.raises(UserError, match="damaged"):
        TextTubesInferencer(tmp_path / "cut.onnx")


def test_the_rewrites_for_8_bits_change_no_result():
    graph = exporting._trace(exporting.EagerNetwork(find_model("default"), device="cpu").model)
    feed = {"image": cv2.imread(str(SAMPLE))[:320, :352].copy(), "threshold": np.array(0.3, np.float32)}

    def run():
        return onnxruntime.InferenceSession(graph.SerializeToString()).run(["tubes", "scores"], feed)

    before = run()
    suit_8_bits(graph.graph)
    groups = [a.i for node in graph.graph.node for a in node.attribute if a.name == "group" and a.i > 1]
    assert groups and not np.mod(groups, 16).any()
    assert [node.op_type for node in graph.graph.node].count("HardSwish") == 1  # the first layer's
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.graph.initializer}
    first_depthwise = [weights[node.input[1]] for node in graph.graph.node if node.op_type == "Conv"][2]
    np.testing.assert_allclose(np.linalg.norm(first_depthwise.reshape(16, 9), axis=1), 1, atol=1e-5)
    assert before[1].max() > 0.5
    for ours, theirs in zip(run(), before, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.02)


def test_the_shortcuts_in_8_bits_change_no_result(monkeypatch):
    monkeypatch.setattr(quantize, "take_shortcuts", lambda graph: None)
    feed = {"image": cv2.imread(str(SAMPLE))[:320, :352].copy(), "threshold": np.array(0.3, np.float32)}
    eager = exporting.EagerNetwork(find_model("default"), device="cpu")
    exporting.set_stored(graph := exporting._trace(eager.model), eager.stored)
    graph = quantize.quantize(graph, [feed["image"]])

    def run():
        return onnxruntime.InferenceSession(graph.SerializeToString()).run(["tubes", "scores"], feed)

    def wasteful():
        floats = {node.output[0] for node in graph.graph.node if node.op_type == "DequantizeLinear"}
        return {n.op_type for n in graph.graph.node if floats.intersection(n.input)} & {"Shape", "Resize"}

    before = run()
    assert wasteful() == {"Shape", "Resize"} and before[1].max() > 0.5
    take_shortcuts(graph.graph)
    assert not wasteful()
    for ours, theirs in zip(run(), before, strict=True):
        np.testing.assert_array_equal(ours, theirs)
