"""Optional packages, and how many threads to give them."""

import os
from importlib import import_module
from types import ModuleType

from mmtexttubes.errors import UserError


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise UserError(f"this needs {module} ({error}): pip install 'mmtexttubes[{extra}]'") from error


def thread_count() -> int:
    """OMP_NUM_THREADS, which ONNX Runtime ignores, or else the cores that this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
