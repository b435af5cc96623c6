"""Turning a training checkpoint into a folder that others can use."""

import json
import os
import re
from pathlib import Path
from pprint import pformat
from typing import Any

import yaml
from safetensors.torch import save_file

from mmtexttubes import __version__
from mmtexttubes.apis.configs import CONFIGS, load_config
from mmtexttubes.apis.evaluate import describe_rules, evaluate
from mmtexttubes.apis.inference.inferencer import TextTubesInferencer
from mmtexttubes.apis.zoo.building import Stored, load_detector
from mmtexttubes.apis.zoo.card import metafile, model_card
from mmtexttubes.apis.zoo.downloads import sha256
from mmtexttubes.apis.zoo.lookup import HASH_DIGITS, INDEX_NAME, find_model, list_models, read_index
from mmtexttubes.engine.checkpoints import plain
from mmtexttubes.errors import UserError
from mmtexttubes.files import atomic
from mmtexttubes.formats.mmocr import read_mmocr
from mmtexttubes.formats.records import parse_json
from mmtexttubes.stack.checkpoints import FORMAT_VERSION

TEST_LABELS = "textdet_test.json"
SCORES = ("precision", "recall", "hmean", "hmean_interval", "images", "truths", "threshold")


def publish(
    checkpoint: str | Path,
    out: str | Path,
    data_root: str | Path,
    *,
    name: str | None = None,
    dataset: str | None = None,
    license: str | None = None,
    index: str | Path | None = None,
    config: str | Path | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """Write the folder `out`, whole or not at all, with the scores of its own file on the test split."""
    out, labels = Path(out), Path(data_root, TEST_LABELS)
    name = name or out.resolve().name
    _check_place(out, name, index)
    if not labels.is_file():
        raise UserError(
            f"there is no {labels} to test the model on: make the folder with `mmtexttubes prepare`"
        )
    stored = load_detector(find_model(checkpoint), config)
    if stored.settings.threshold is None:
        raise UserError(f"{checkpoint} was never validated, so it has no threshold: publish one that was")
    state = {key: tensor.clone().contiguous() for key, tensor in stored.model.state_dict().items()}
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise UserError(f"{checkpoint} has weights that are not finite")
    cfg = _public_config(stored, trusted=config is not None)
    own = dict(
        format_version=FORMAT_VERSION, version=__version__, config=cfg, threshold=stored.settings.threshold
    )
    with atomic(out) as folder:
        folder.mkdir()
        # One key in the header, whose order would otherwise vary, and the hash with it.
        save_file(state, unnamed := folder / "model.safetensors", {"meta": json.dumps({"mmtexttubes": own})})
        digest = sha256(unnamed)
        weights = unnamed.rename(folder / f"{name}-{digest[:HASH_DIGITS]}.safetensors")
        lines = (f"{key} = {pformat(value, width=100, sort_dicts=False)}\n" for key, value in cfg.items())
        (folder / f"{name}.py").write_text("".join(lines), encoding="utf-8")
        weights.chmod((folder / f"{name}.py").stat().st_mode)  # safetensors may write it for its owner alone
        facts = {
            "name": name,
            "weights": weights.name,
            "sha256": digest,
            "bytes": weights.stat().st_size,
            "detector": type(stored.model).__name__,
            "parameters": sum(parameter.numel() for parameter in stored.model.parameters()),
            "short_side": stored.settings.short_side,
            "dataset": dataset or Path(data_root).resolve().name,
            "license": license,
            "threshold_from_test_split": TEST_LABELS in str(stored.config.get("val_dataloader")),
            **_test(
                TextTubesInferencer(weights, config=config, device=device), labels, folder / "found.jsonl"
            ),
        }
        (folder / "README.md").write_text(model_card(facts), encoding="utf-8")
        _write_yaml(folder / "metafile.yml", metafile(facts))
        _write_yaml(folder / INDEX_NAME, {"Import": ["metafile.yml"]})
    if index:
        document = read_index(str(index)) if Path(index).exists() else {"Import": []}
        document["Import"].append(Path(os.path.relpath(out / "metafile.yml", Path(index).parent)).as_posix())
        _write_yaml(Path(index), {key: value for key, value in document.items() if value})
    return {"folder": str(out)} | facts


def _check_place(out: Path, name: str, index: str | Path | None) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.+-]{0,99}", name, re.ASCII):
        raise UserError(f"the name {name!r} may hold only letters, digits and _.+-: choose one with --name")
    if out.exists() and (not out.is_dir() or any(out.iterdir()) or out.samefile(".")):
        raise UserError(f"{out} is in use: publish into a new folder")
    if index and (Path(index).suffix not in (".yml", ".yaml") or "://" in str(index)):
        raise UserError(f"--index takes a {INDEX_NAME} on this machine, not {index}")
    if (
        index
        and Path(index).exists()
        and name.lower() in (entry.name.lower() for entry in list_models(index))
    ):
        raise UserError(f"{index} lists {name} already: choose another --name")


def _public_config(stored: Stored, trusted: bool) -> dict[str, Any]:
    """The model inside the package's own test settings: no path or other trace of the training machine."""
    base = plain(load_config(CONFIGS / "_base_/runtime.py", "data").to_dict())
    cfg = {key: base[key] for key in ("custom_imports", "default_scope", "visualizer", "test_evaluator")}
    if trusted and "custom_imports" in stored.config:
        cfg["custom_imports"] = stored.config["custom_imports"]
    for step in base["test_dataloader"]["dataset"]["pipeline"]:
        if step["type"] == "TubeResize":
            step.update(short_side=stored.settings.short_side, max_side=stored.settings.max_side)
    testing = {"test_dataloader": base["test_dataloader"], "test_cfg": {"type": "TestLoop"}}
    return cfg | {"model": stored.config["model"]} | testing


def _test(inferencer: TextTubesInferencer, labels: Path, found: Path) -> dict[str, Any]:
    try:
        images = read_mmocr(parse_json(labels.read_text("utf-8-sig"), str(labels)), str(labels)).images
    except (KeyError, TypeError, AttributeError, UnicodeDecodeError) as error:
        raise UserError(f"{labels} is not in MMOCR's format") from error
    count = 0
    with found.open("w", encoding="utf-8") as file:
        results = inferencer.stream([labels.parent / image.name for image in images], progress=True)
        for result, image in zip(results, images):
            print(json.dumps(result.to_dict() | {"image": image.name}), file=file)
            count += len(result.scores)
    # With no threshold, `evaluate` would pick the best one on these images.
    figures = evaluate(
        labels, found, format="mmocr", detection_format="detect", threshold=0 if count else None
    )
    found.unlink()
    figures["threshold"] = inferencer.settings.threshold
    return {key: figures[key] for key in SCORES} | {"protocol": describe_rules(figures)}


def _write_yaml(path: Path, document: dict[str, Any]) -> None:
    with atomic(path) as partial:
        partial.write_text(yaml.safe_dump(document, sort_keys=False, allow_unicode=True), encoding="utf-8")
