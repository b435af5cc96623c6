"""Running a checkpoint with torch."""

from pathlib import Path

import numpy as np
import torch

from mmtexttubes.apis.zoo.building import load_detector
from mmtexttubes.errors import UserError
from mmtexttubes.geometry.tiles import Found

GPU_BATCH = 8


def choose_device(name: str | None) -> torch.device:
    if str(name).startswith("mps"):
        raise UserError("the device mps is not supported, as it lacks float64: use the CPU")
    try:
        return torch.empty(0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"the device {name} is not available here") from error


class EagerNetwork:
    def __init__(self, path: Path, config: str | Path | None = None, device: str | None = None) -> None:
        self.device = choose_device(device)
        stored = load_detector(path, config)
        self.model, self.settings = stored.model.to(self.device), stored.settings
        self.batch_size = 1 if self.device.type == "cpu" else GPU_BATCH

    def skip_below(self, threshold: float) -> None:
        self.model.skip_below(torch.tensor(float(threshold), device=self.device))

    def canvas(self, image: np.ndarray) -> tuple[int, int]:
        """The padded shape. Only images that share it are batched, so that none changes another's result."""
        return self.model.data_preprocessor.canvas(*image.shape[:2], training=False)

    def __call__(self, images: list[np.ndarray]) -> list[Found]:
        inputs = [
            torch.from_numpy(np.require(image, requirements=["C", "W"])).permute(2, 0, 1) for image in images
        ]
        batch = self.model.data_preprocessor({"inputs": inputs})["inputs"]
        tubes, scores = self.model.candidates(
            batch, batch.new_tensor([image.shape[1::-1] for image in images])
        )
        if tubes.shape[-1] != 3:
            raise UserError("this baseline predicts outlines, not tubes: use MMOCR's TextDetInferencer")
        return list(zip(tubes.cpu().numpy(), scores.cpu().numpy()))
