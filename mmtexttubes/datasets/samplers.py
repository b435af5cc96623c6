"""The order in which training sees images."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from mmengine.registry import DATA_SAMPLERS
from torch.utils.data import BatchSampler


@DATA_SAMPLERS.register_module()
class CanvasBatchSampler(BatchSampler):
    """Decides which images get a quarter turn, and batches them by their orientation after it.

    A batch is then all landscape or all portrait, so two canvases serve with little padding.
    """

    def __init__(self, sampler: Any, batch_size: int, turn_prob: float = 0.4) -> None:
        super().__init__(sampler, batch_size, drop_last=False)
        self.turn_prob, self.rng = turn_prob, np.random.default_rng([sampler.seed, sampler.rank])
        records = map(sampler.dataset.get_data_info, range(len(sampler.dataset)))
        self.portrait = [(record["height"] or 0) > (record["width"] or 0) for record in records]

    def __iter__(self) -> Iterator[list[Any]]:
        waiting = defaultdict(list)
        for index in self.sampler:
            turn = bool(self.rng.random() < self.turn_prob)
            portrait = self.portrait[index] != turn
            waiting[portrait].append((index, turn))
            if len(waiting[portrait]) == self.batch_size:
                yield waiting.pop(portrait)
        yield from waiting.values()
