"""Training for a given time."""

import time
from typing import Any

from mmengine.dist import broadcast_object_list
from mmengine.hooks import ParamSchedulerHook
from mmengine.registry import HOOKS


@HOOKS.register_module()
class TubeClockHook(ParamSchedulerHook):
    """Runs the schedulers through `steps` steps in `minutes` of wall time, then ends a `TubeTrainLoop`."""

    def __init__(self, minutes: float, steps: int) -> None:
        self.seconds, self.steps = 60 * minutes, steps

    def before_train(self, runner: Any) -> None:
        self.done = runner.message_hub.get_info("schedule_step", 0)
        self.start = time.monotonic() - self.seconds * self.done / self.steps

    def after_train_iter(
        self, runner: Any, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        due = [min(self.steps, int(self.steps * (time.monotonic() - self.start) / self.seconds))]
        broadcast_object_list(due)  # every process follows the first one's clock
        while self.done < due[0]:
            super().after_train_iter(runner, batch_idx)
            self.done += 1
        runner.message_hub.update_info("schedule_step", self.done)
        # The end is an estimate, for the log's count and time left. It is never the next step, which
        # the loop would take for the last before the clock has said so.
        left = (runner.iter + 1) * (self.steps - self.done) // max(self.done, 1)
        runner.train_loop.finish_in(max(left, 2) if self.done < self.steps else 0)
