"""Keeping decoded images in memory."""

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS
from torch.utils.data import get_worker_info

from mmtexttubes.datasets.labels import check_tubes
from mmtexttubes.errors import UserError
from mmtexttubes.geometry.images import fitted_size
from mmtexttubes.geometry.warp import scaling, warp_tubes


@TRANSFORMS.register_module()
class TubeCachedLoad(BaseTransform):
    """Loads a `TubeDataset`'s training image once, shrinks it with its tubes if it is large, and keeps both.

    Args:
        loader: The transform that reads the file.
        short_side: Larger images are shrunk to this.
        megabytes: The room that all loader processes share. Images beyond it are read each time.
    """

    def __init__(self, loader: dict, short_side: int, megabytes: float = 2048) -> None:
        self.loader, self.short_side, self.room = TRANSFORMS.build(loader), short_side, megabytes * 2**20
        self.images: dict[str, tuple[np.ndarray, tuple[int, int]]] = {}

    def transform(self, results: dict) -> dict:
        if "gt_tubes" not in results:
            raise UserError("TubeCachedLoad serves only the training pipeline of a TubeDataset")
        image, (height, width) = self.images.get(results["img_path"]) or self._load(results)
        shape, x, y = image.shape[:2], image.shape[1] / width, image.shape[0] / height
        tubes = warp_tubes(results["gt_tubes"], scaling(x, y))
        sizes = dict(ori_shape=(height, width), img_shape=shape, tube_shape=shape, scale_factor=(x, y))
        return results | sizes | dict(img=image, gt_tubes=tubes)

    def _load(self, results: dict) -> tuple[np.ndarray, tuple[int, int]]:
        loaded = self.loader(dict(results))
        check_tubes(loaded)
        image, shape = loaded["img"], loaded["img"].shape[:2]
        if min(shape) > self.short_side:
            image = cv2.resize(image, fitted_size(shape[::-1], self.short_side), interpolation=cv2.INTER_AREA)
        image.flags.writeable = False
        cost = image.nbytes * getattr(get_worker_info(), "num_workers", 1)
        if cost <= self.room:
            self.room -= cost
            self.images[results["img_path"]] = image, shape
        return image, shape
