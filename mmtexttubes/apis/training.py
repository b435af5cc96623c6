"""Training and testing with MMEngine's Runner."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config
from mmengine.dist import barrier, get_world_size, is_main_process
from mmengine.logging import print_log
from mmengine.registry import RUNNERS, DefaultScope
from mmengine.runner import Runner

import mmtexttubes.register  # noqa: F401
from mmtexttubes.apis.configs import datasets_of, skip_pretraining
from mmtexttubes.apis.machine import fit_machine
from mmtexttubes.apis.schedules import suit_dataset
from mmtexttubes.apis.zoo.lookup import find_model
from mmtexttubes.datasets.dataset import require_labels
from mmtexttubes.engine.checkpoints import saved_checkpoints
from mmtexttubes.errors import UserError
from mmtexttubes.stack.checkpoints import is_whole, read_checkpoint
from mmtexttubes.stack.ops import has_compiled_ops

CHATTER = re.compile(r"paramwise_options -- |requires_grad=False|will be deprecated|^\s*\S+ - torch.Size")


def _worth_showing(record: logging.LogRecord) -> bool:
    """MMEngine prints several lines for every parameter; the log file keeps them."""
    return not CHATTER.search(str(record.msg))


@contextmanager
def running(cfg: Config) -> Iterator[Runner]:
    """A Runner, after which the default registry scope is the one from before."""
    if cfg.get("compiled_ops") and not has_compiled_ops():
        raise UserError(
            f"this model uses {cfg.compiled_ops[0]}, which needs compiled mmcv 2.0.1, not mmcv-lite"
        )
    scopes = DefaultScope._instance_dict.copy()
    try:
        runner = RUNNERS.build(cfg) if "runner_type" in cfg else Runner.from_cfg(cfg)
        runner.logger.handlers[0].addFilter(_worth_showing)
        # The next Runner in this process would get this visualizer, which writes into this work folder.
        type(runner.visualizer)._instance_dict.pop(runner.visualizer.instance_name, None)
        yield runner
    finally:
        DefaultScope._instance_dict = scopes


def _check_labels(cfg: Config, split: str) -> None:
    for dataset in datasets_of(cfg, split):
        require_labels(Path(dataset.get("data_root") or "", dataset.ann_file))


def _choose_start(cfg: Config) -> None:
    """Resume from the newest whole checkpoint, and never start afresh on top of an earlier run."""
    saved = saved_checkpoints(cfg.work_dir)
    if saved and not cfg.get("resume"):
        raise UserError(f"{cfg.work_dir} holds an earlier run: pass --resume, or another --work-dir")
    for path in saved:
        if is_whole(path):
            cfg.load_from = str(path)
            return
        print_log(f"{path} is damaged, and is passed over", "current", logging.WARNING)
    if saved:
        raise UserError(f"every checkpoint in {cfg.work_dir} is damaged: start again in another --work-dir")
    cfg.resume = False
    if cfg.get("load_from"):
        # MMEngine would fetch a remote file itself, and unpickle it with no protection.
        cfg.load_from = str(find_model(cfg.load_from))
        read_checkpoint(cfg.load_from)


def train(cfg: Config, launcher: str = "none") -> dict[str, Any]:
    """Train as the config says. Returns the last `checkpoint`, the `steps` taken and the last validation."""
    fit_machine(cfg, launcher)
    _check_labels(cfg, "train")
    if cfg.get("cpu_config") and not torch.cuda.is_available():
        advice = f"This config is sized for a GPU, and there is none: on a CPU, train {cfg.cpu_config}"
        print_log(advice, "current", logging.WARNING)
    if any(not Path(d.get("data_root") or "", d.ann_file).is_file() for d in datasets_of(cfg, "val")):
        print_log(
            "The data has no validation or test split, so no threshold is found", "current", logging.WARNING
        )
        cfg.val_cfg = cfg.val_dataloader = cfg.val_evaluator = None
    _choose_start(cfg)
    if cfg.get("load_from"):
        skip_pretraining(cfg.model)
    suit_dataset(cfg, get_world_size())
    if is_main_process():
        for leftover in Path(cfg.work_dir).glob(".partial-*.pth"):
            leftover.unlink()
    with running(cfg) as runner:
        runner.train()
        barrier()
        figures = _unprefixed(runner.message_hub.get_info("validation", {}))
        return figures | {
            "checkpoint": str(next(iter(saved_checkpoints(cfg.work_dir)), "")),
            "steps": runner.iter,
        }


def test(cfg: Config, checkpoint: str | Path, tta: bool = False, launcher: str = "none") -> dict[str, float]:
    """Score a checkpoint on the config's test set, at several scales if `tta`."""
    fit_machine(cfg, launcher)
    _check_labels(cfg, "test")
    skip_pretraining(cfg.model)
    # The checkpoint's weights are the averaged ones already.
    cfg.custom_hooks = [hook for hook in cfg.get("custom_hooks") or () if "EMA" not in hook["type"]]
    cfg.merge_from_dict({"load_from": None, "resume": False, "env_cfg.cudnn_benchmark": False})
    if tta or cfg.get("tta"):
        if "tta_model" not in cfg:
            raise UserError("--tta needs a config with tta_model and tta_pipeline")
        cfg.model = {**cfg.tta_model, "module": cfg.model}
        for dataset in datasets_of(cfg, "test"):
            dataset.pipeline = cfg.tta_pipeline
    stored = read_checkpoint(find_model(checkpoint))
    with running(cfg) as runner:
        runner.call_hook("after_load_checkpoint", checkpoint=stored)
        load_weights(runner.model, stored, checkpoint)
        return _unprefixed(runner.test())


def load_weights(model: Any, stored: dict[str, Any], name: str | Path) -> None:
    """Load all of a model's weights or fail: MMEngine only warns, and would score a half-random model."""
    while hasattr(model, "module"):
        model = model.module
    weights = {key.removeprefix("module."): value for key, value in stored["state_dict"].items()}
    wanted = {key: value for key, value in model.state_dict().items() if value.ndim}  # not counters and marks
    if odd := [
        key for key, value in wanted.items() if getattr(weights.get(key), "shape", None) != value.shape
    ]:
        raise UserError(
            f"{name} does not fit this config: {len(odd)} weights are missing or differ, such as {odd[0]}"
        )
    model.load_state_dict(weights, strict=False)


def _unprefixed(metrics: dict[str, float]) -> dict[str, float]:
    return {name.removeprefix("tube/"): value for name, value in metrics.items()}
