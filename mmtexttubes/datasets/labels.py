"""Labels into a pipeline as tubes, and out of it as a data sample.

Within a pipeline, `gt_tubes` is `(N, P, 3)`, `gt_ignored` is `(N,)`, and `tube_shape` and `tube_flip` record the
image that they describe.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import shapely
import torch
from mmcv.transforms import BaseTransform
from mmdet.structures import DetDataSample
from mmdet.structures.mask import BitmapMasks, PolygonMasks
from mmengine.registry import TRANSFORMS
from mmengine.structures import InstanceData

from mmtexttubes.errors import UserError
from mmtexttubes.geometry import curves
from mmtexttubes.geometry.polygons import repair
from mmtexttubes.geometry.tubes import LABEL_POINTS, Tubes


def fit_labels(labels: Any, points: int = LABEL_POINTS) -> tuple[np.ndarray, np.ndarray]:
    """Tubes for polygons or MMDetection's masks, and a flag for each label that has an area, and so a tube."""
    if isinstance(labels, BitmapMasks):
        traced = (
            cv2.findContours(m.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE) for m in labels
        )
        labels = [_largest([contour + 0.5 for contour in contours]) for contours, _ in traced]
    elif isinstance(labels, PolygonMasks):
        labels = [_largest(parts) for parts in labels]
    shapes = repair(labels)
    kept = ~shapely.is_empty(shapes)
    return Tubes.from_shapes(shapes[kept], points).data, kept


def _largest(parts: Sequence[np.ndarray]) -> np.ndarray:
    return parts[shapely.area(repair(parts)).argmax()] if len(parts) else np.empty(0)


def check_tubes(results: dict) -> None:
    """Stock transforms know nothing of tubes, and would leave them where the text no longer is."""
    stated, actual = results.get("tube_shape"), results["img"].shape[:2]
    if (stated and tuple(stated) != actual) or (results.get("flip") and not results.get("tube_flip")):
        raise UserError(
            f"the tubes of {results.get('img_path')} do not match its image: either the label file states "
            "another size, or a stock transform came after them where a tube transform belongs"
        )


@TRANSFORMS.register_module()
class PolygonToTube(BaseTransform):
    """Fits tubes to MMOCR's `gt_polygons` or MMDetection's `gt_masks`, unless there are tubes already."""

    def __init__(self, num_points: int = LABEL_POINTS) -> None:
        self.num_points = num_points

    def transform(self, results: dict) -> dict:
        labels = results.get("gt_polygons", results.get("gt_masks"))
        if "gt_tubes" in results or labels is None:
            return results
        tubes, kept = fit_labels(labels, self.num_points)
        ignored = results.get("gt_ignored", results.get("gt_ignore_flags", np.zeros(len(kept))))
        results["gt_ignored"] = np.asarray(ignored, bool)
        for key in [key for key in results if key.startswith("gt_")]:  # every field loses the same rows
            value = results[key]
            if key != "gt_seg_map" and not kept.all():
                results[key] = (
                    [v for v, k in zip(value, kept) if k] if isinstance(value, list) else value[kept]
                )
        return results | dict(
            gt_tubes=tubes, tube_shape=results.get("img_shape"), tube_flip=results.get("flip")
        )


@TRANSFORMS.register_module()
class PackTubeInputs(BaseTransform):
    """Packs a training sample for our detectors or MMDetection's: text and ignored regions go apart.

    Args:
        with_boxes: Add the `bboxes` and `labels` that stock detectors need. Ours do not, and every tensor
            that leaves a loader process costs the training process time.
        with_masks: Add each tube's outline as `masks`, for a mask head.
    """

    def __init__(self, with_boxes: bool = True, with_masks: bool = False) -> None:
        self.with_boxes, self.with_masks = with_boxes, with_masks

    def transform(self, results: dict) -> dict:
        image = results["img"]
        if "gt_tubes" not in results:
            raise UserError("PackTubeInputs found no tubes: load the labels and add PolygonToTube before it")
        check_tubes(results)
        meta = {key: results[key] for key in ("img_path", "ori_shape", "scale_factor") if key in results}
        sample = DetDataSample(metainfo=meta | {"img_shape": image.shape[:2]})
        for field, chosen in (
            ("gt_instances", ~results["gt_ignored"]),
            ("ignored_instances", results["gt_ignored"]),
        ):
            instances = InstanceData(tubes=Tubes(results["gt_tubes"][chosen]))
            if self.with_boxes:
                instances.bboxes = torch.from_numpy(curves.bounds(instances.tubes.data))
                instances.labels = torch.zeros(len(instances), dtype=torch.long)
            if self.with_masks:
                outlines = curves.outline(instances.tubes.data)
                instances.masks = PolygonMasks([[ring.ravel()] for ring in outlines], *image.shape[:2])
            setattr(sample, field, instances)
        return {
            "inputs": torch.from_numpy(np.ascontiguousarray(image)).permute(2, 0, 1),
            "data_samples": sample,
        }
