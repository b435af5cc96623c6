"""Replaying inference as CUDA graphs."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MAX_GRAPHS = 32


class GraphCache:
    """Runs a function of fixed shapes eagerly the first time it sees them, and as a graph from then on.

    Nothing is compiled: capturing costs one more eager run. Results are overwritten by the next call.
    """

    def __init__(self) -> None:
        self.seen: set[tuple] = set()
        self.graphs: dict[tuple, tuple[Any, list[Tensor], Any]] = {}
        self.pool: Any = None

    def __call__(self, function: Callable[..., Any], *inputs: Tensor) -> Any:
        key = tuple((tensor.shape, tensor.dtype, tensor.device) for tensor in inputs)
        if key not in self.graphs:
            if key not in self.seen or len(self.graphs) >= MAX_GRAPHS:
                self.seen.add(key)
                return function(*inputs)
            graph, slots = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in inputs]
            with torch.cuda.graph(graph, pool=self.pool, capture_error_mode="thread_local"):
                self.graphs[key] = graph, slots, function(*slots)
            self.pool = graph.pool()
        graph, slots, outputs = self.graphs[key]
        for slot, tensor in zip(slots, inputs):
            slot.copy_(tensor)
        graph.replay()
        return outputs

    def __reduce__(self) -> tuple[type, tuple]:
        """A copy of a model starts with no graphs, since they point at the original's weights."""
        return GraphCache, ()
