"""What to measure, and running it in a process of its own."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mmtexttubes.errors import UserError
from mmtexttubes.files import atomic

FORMAT_VERSION = 1
STARTED = "MMTEXTTUBES_JOB_STARTED"  # the variable that tells a worker when it was launched


@dataclass
class Job:
    model: str  # a config, an ONNX file, or "rapidocr"
    checkpoint: str | None
    folder: str
    data_root: str | None
    seed: int
    minutes: float | None  # the training budget
    steps: int  # of training to time, when there is no budget
    images: int  # to time prediction on
    scale: float
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def result_file(self) -> Path:
        return Path(self.folder, "result.json")


def is_config(model: str) -> bool:
    return model != "rapidocr" and not model.endswith(".onnx")


def stored_result(job: Job) -> dict[str, Any] | None:
    """The figures of a job that is done. A folder that holds another job is refused, not mixed or overwritten."""
    order, wanted = Path(job.folder, "job.json"), json.loads(json.dumps(asdict(job)))
    earlier = json.loads(order.read_text()) if order.is_file() else {}
    if changed := [key for key, value in earlier.items() if key != "folder" and wanted.get(key) != value]:
        raise UserError(f"{job.folder} holds a measurement with another {changed[0]}: choose another --out")
    return json.loads(job.result_file.read_text()) if job.result_file.is_file() else None


def run_job(job: Job) -> dict[str, Any]:
    """The job's figures, or `error` with the reason. A failed job is tried again by the next comparison."""
    order, log = Path(job.folder, "job.json"), Path(job.folder, "log.txt")
    with atomic(order) as partial:
        partial.write_text(json.dumps(asdict(job)))
    with log.open("ab") as output:
        command = [sys.executable, "-m", "mmtexttubes.apis.benchmark.worker", str(order)]
        status = subprocess.run(
            command,
            stdout=output,
            stderr=output,
            stdin=subprocess.DEVNULL,
            env=os.environ | {STARTED: str(time.time())},
        ).returncode
    if result := stored_result(job):
        return result
    if not any(Path(job.folder).rglob("*.pth")):  # nothing was made, so other settings may follow
        order.unlink()
    last_line = ["no output", *log.read_text(errors="replace").strip().splitlines()][-1]
    return {"error": f"killed by signal {-status}" if status < 0 else last_line[:300]}
