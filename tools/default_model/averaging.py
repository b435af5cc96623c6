"""The weighted mean of checkpoints that share a start."""

from collections.abc import Mapping
from pathlib import Path

from mmtexttubes.checkpoints.files import read_checkpoint, write_checkpoint
from mmtexttubes.checkpoints.stored import StoredModel


def write_mean(shares: Mapping[str, float], out: Path) -> None:
    """`shares` has each file's share, and they add up to 1. Counters and settings are the last file's."""
    checkpoints = [read_checkpoint(file) for file in shares]
    weights = dict(checkpoints[-1]["state_dict"])
    for key in [key for key, value in weights.items() if value.is_floating_point()]:
        weights[key] = sum(c["state_dict"][key] * share for c, share in zip(checkpoints, shares.values()))
    meta = StoredModel.from_checkpoint(checkpoints[-1]).to_meta()
    write_checkpoint(out, {"state_dict": weights, "meta": meta})
