"""Models around a detector."""

from typing import Any

import numpy as np
from mmengine.model import BaseTTAModel
from mmengine.registry import MODELS
from mmocr.models.textdet.detectors import MMDetWrapper

from mmtexttubes.geometry.suppress import finalize
from mmtexttubes.models.results import to_instances


@MODELS.register_module()
class TubeMMDetWrapper(MMDetWrapper):
    """Brings a stock MMDetection detector with a `TubeRoIHead` into MMOCR, polygons and all."""

    def adapt_predictions(self, data: list[Any], data_samples: list[Any]) -> list[Any]:
        for result, sample in zip(data, data_samples):
            sample.pred_instances = result.pred_instances
        return data_samples


@MODELS.register_module()
class TubeTTAModel(BaseTTAModel):
    """Multi-scale testing: the detections at all scales go through one polygon NMS."""

    def merge_preds(self, data_samples_list: list[list[Any]]) -> list[Any]:
        for views in data_samples_list:
            tubes = np.concatenate([view.pred_instances.tubes.data for view in views])
            scores = np.concatenate([view.pred_instances.scores.numpy() for view in views])
            views[0].pred_instances = to_instances(finalize(tubes, scores, 0, 0.5))
        return [views[0] for views in data_samples_list]
