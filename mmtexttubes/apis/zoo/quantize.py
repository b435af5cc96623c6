"""Static 8-bit quantization of an exported detector's convolutions."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization, set_default_logger_severity
from tqdm import tqdm

HEAVY = {"Conv", "Gemm"}
BETWEEN = {
    "Add",
    "Relu",
    "MaxPool",
    "Resize",
}  # in 8 bits too where they join heavy layers, to spare conversions


class _Feed(quantization.CalibrationDataReader):
    def __init__(self, images: Sequence[np.ndarray]) -> None:
        self.feeds = (
            {"image": image} for image in tqdm(images, desc="calibrating", unit="image", disable=None)
        )

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def quantize(path: Path, images: Sequence[np.ndarray]) -> None:
    """Put `QuantizeLinear` and `DequantizeLinear` around the file's layers. Geometry stays in float."""
    model = onnx.load(path)
    set_default_logger_severity(3)  # calibration would warn that `threshold` is an optional input
    logging.disable(
        max(logging.WARNING, before := logging.root.manager.disable)
    )  # it advises through the root logger
    try:
        quantization.quantize_static(
            model,
            path,
            _Feed(images),
            op_types_to_quantize=sorted(HEAVY | BETWEEN),
            nodes_to_quantize=_layers(model.graph),
            per_channel=True,
            reduce_range=True,  # without VNNI, x86 sums two full-range products in 16 bits, and saturates
            activation_type=quantization.QuantType.QUInt8,
            extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
        )
    finally:
        logging.disable(before)


def _layers(graph: Any) -> list[str]:
    """The heavy layers but for the narrow ones that predict, and what lies directly after them."""
    weights = {tensor.name: tensor.dims for tensor in graph.initializer}
    rectified = {node.input[0] for node in graph.node if node.op_type in ("Relu", "Add", "Resize", "Conv")}
    names = []
    features: set[str] = set()
    for node in graph.node:
        if node.op_type in HEAVY:
            chosen = node.output[0] in rectified or weights.get(node.input[1], [0])[0] >= 64
        else:
            chosen = node.op_type in BETWEEN and features.issuperset(
                node.input[: 1 + (node.op_type == "Add")]
            )
        if chosen:
            names.append(node.name)
            features.add(node.output[0])
    return names
