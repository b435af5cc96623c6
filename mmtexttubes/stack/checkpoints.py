"""Reading checkpoints as data: nothing in a file is ever run."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

import torch

from mmtexttubes.errors import UserError
from mmtexttubes.stack.devices import TORCH
from mmtexttubes.stack.hub import HUB, from_hub

FORMAT_VERSION = 2
SAFE_PICKLES = TORCH >= (2, 6)  # `weights_only` could be escaped before this
TRUST_VARIABLE = "MMTEXTTUBES_TRUST_CHECKPOINTS"
OFFLINE_ADVICE = "; to use a local file, pass --cfg-options model.backbone.init_cfg.checkpoint=FILE"


class Inert:
    """Takes the place of every class and function that a pickle names, such as MMEngine's log buffers."""

    def __init__(self, *args: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def read_checkpoint(source: str | Path, map_location: Any = "cpu", trusted: bool = False) -> dict[str, Any]:
    """Read a `.pth` or `.safetensors` file, or `hf://OWNER/NAME`, as `{"state_dict": …, "meta": …, …}`.

    A safetensors file keeps `meta` as JSON, under that name in its header.
    """
    remote = str(source).startswith(HUB)
    path = from_hub(f"{source}/model.safetensors", OFFLINE_ADVICE) if remote else Path(source).expanduser()
    if not path.is_file():
        raise UserError(f"there is no checkpoint at {path}")
    pickled = path.suffix != ".safetensors"
    if pickled and not (SAFE_PICKLES or trusted or os.environ.get(TRUST_VARIABLE) == "1"):
        raise UserError(
            f"torch {torch.__version__} cannot read {path} safely: use torch 2.6 or later, or a .safetensors "
            f"file, or set {TRUST_VARIABLE}=1 if you made the file yourself"
        )
    try:
        checkpoint = _read_pickle(path, map_location) if pickled else _read_safetensors(path)
        if "state_dict" not in checkpoint:
            checkpoint = {"state_dict": checkpoint}
        meta = checkpoint.setdefault("meta", {})
        meta.pop("config", None)  # `Runner.resume` would execute it
        version = int(meta.get("mmtexttubes", {}).get("format_version", 1))
    except Exception as error:  # a damaged pickle can raise anything
        raise UserError(f"{path} is damaged or is not a checkpoint ({type(error).__name__})") from error
    if version > FORMAT_VERSION:
        raise UserError(f"{path} has format version {version}: upgrade mmtexttubes to read it")
    return checkpoint


def _read_safetensors(path: Path) -> dict[str, Any]:
    from safetensors import safe_open

    with safe_open(path, "pt") as file:
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        return {"state_dict": weights, "meta": json.loads((file.metadata() or {}).get("meta", "{}"))}


def _read_pickle(path: Path, map_location: Any) -> dict[str, Any]:
    if not (SAFE_PICKLES and zipfile.is_zipfile(path)):
        return torch.load(path, map_location, weights_only=True)
    foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
    with torch.serialization.safe_globals([(Inert, name) for name in foreign]):
        return torch.load(path, map_location, weights_only=True)


def is_whole(path: Path) -> bool:
    """Whether a `.pth` file passes its own checksums, which `torch.load` does not look at."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, OSError, ValueError, EOFError, NotImplementedError):
        return False
