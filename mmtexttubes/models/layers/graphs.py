"""Replaying inference as CUDA graphs."""

from collections.abc import Callable
from threading import Lock
from typing import Any

import torch
from torch import Tensor

MAX_GRAPHS = 32
_CAPTURING = Lock()  # a process can capture only one graph at a time

Function = Callable[..., tuple[Tensor, ...]]


class GraphCache:
    """Runs a function of fixed shapes eagerly the first time it sees them, and as a graph from then on.

    Nothing is compiled: capturing costs two more eager runs. Threads may share it, and take turns.
    """

    def __init__(self) -> None:
        self.seen: set[tuple] = set()
        self.graphs: dict[tuple, tuple[Any, list[Tensor], tuple[Tensor, ...]]] = {}
        self.workspaces: dict[torch.device, tuple[Any, Any]] = {}  # a stream and a pool to capture in
        self.lock = Lock()

    def __call__(self, function: Function, *inputs: Tensor) -> tuple[Tensor, ...]:
        key = tuple((tensor.shape, tensor.dtype, tensor.device) for tensor in inputs)
        with self.lock, torch.cuda.device(inputs[0].device):
            if key not in self.graphs:
                if key not in self.seen or len(self.graphs) >= MAX_GRAPHS:
                    self.seen.add(key)
                    return function(*inputs)
                self.graphs[key] = self._capture(function, inputs)
            graph, slots, outputs = self.graphs[key]
            for slot, tensor in zip(slots, inputs):
                slot.copy_(tensor)
            graph.replay()
            results = tuple(output.clone() for output in outputs)
            # The next caller overwrites the slots and the pool, perhaps from another stream.
            torch.cuda.current_stream().synchronize()
            return results

    def _capture(self, function: Function, inputs: tuple[Tensor, ...]) -> tuple[Any, list[Tensor], Any]:
        device, slots = inputs[0].device, [tensor.clone() for tensor in inputs]
        if device not in self.workspaces:  # torch's own capture stream stays on the first GPU that used it
            self.workspaces[device] = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        stream, pool = self.workspaces[device]
        with _CAPTURING:
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):  # libraries set themselves up for each thread and stream
                function(*slots)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, pool=pool, stream=stream, capture_error_mode="thread_local"):
                return graph, slots, function(*slots)

    def __reduce__(self) -> tuple[type, tuple]:
        """A copy of a model starts with no graphs, since they point at the original's weights."""
        return GraphCache, ()
