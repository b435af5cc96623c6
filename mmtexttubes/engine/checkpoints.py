"""Checkpoints that are whole, finite, self-contained and made of plain data."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.fileio import LocalBackend, register_backend
from mmengine.hooks import CheckpointHook
from mmengine.registry import HOOKS

from mmtexttubes import __version__
from mmtexttubes.errors import UserError
from mmtexttubes.files import atomic
from mmtexttubes.stack.checkpoints import FORMAT_VERSION


class AtomicBackend(LocalBackend):
    def put(self, obj: bytes, filepath: str | Path) -> None:
        with atomic(filepath) as partial:
            partial.write_bytes(obj)


register_backend("mmtexttubes_atomic", AtomicBackend)


def plain(value: Any) -> Any:
    """The same data in the built-in types that `weights_only` loading accepts."""
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(plain, value))
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, Path) else value


def saved_checkpoints(folder: str | Path) -> list[Path]:
    """The periodic checkpoints in a work folder, newest first."""
    steps = {
        path: re.fullmatch(r"(?:iter|epoch)_(\d+)\.pth", path.name) for path in Path(folder).glob("*.pth")
    }
    return [
        path
        for _, path in sorted(((int(step[1]), path) for path, step in steps.items() if step), reverse=True)
    ]


@HOOKS.register_module()
class TubeCheckpointHook(CheckpointHook):
    """Writes atomically, and stores the config and the last validation's threshold in `meta['mmtexttubes']`."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(backend_args=dict(backend="mmtexttubes_atomic"), **kwargs)

    def before_save_checkpoint(self, runner: Any, checkpoint: dict) -> None:
        if not all(torch.isfinite(tensor).all() for tensor in checkpoint["state_dict"].values()):
            raise UserError(
                "the weights are no longer finite, so training stops; earlier checkpoints are intact"
            )
        hub, scores = checkpoint["message_hub"], runner.message_hub.get_info("validation", {})
        hub["log_scalars"] = {}
        hub["resumed_keys"] = dict.fromkeys(hub["runtime_info"], True)
        checkpoint["meta"]["mmtexttubes"] = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "config": runner.cfg.to_dict(),
            "threshold": scores["tube/threshold"] if scores.get("tube/hmean") else None,
        }
        for key in checkpoint.keys() - {"state_dict"}:
            checkpoint[key] = plain(checkpoint[key])

    def after_val_epoch(self, runner: Any, metrics: dict) -> None:
        """Validation comes after its step's checkpoint, which is written again to hold the threshold."""
        runner.message_hub.update_info("validation", dict(metrics))
        step = runner.epoch if self.by_epoch else runner.iter
        if Path(self.last_ckpt or "").name == self.filename_tmpl.format(step):
            self._save_checkpoint_with_step(runner, step, dict(epoch=runner.epoch, iter=runner.iter))
        super().after_val_epoch(runner, metrics)
