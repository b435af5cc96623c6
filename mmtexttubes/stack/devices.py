"""What this torch and this device can do. The fast path uses each ability where it exists."""

import shutil
from functools import cache
from importlib.util import find_spec

import torch

TORCH = tuple(int(number) for number in torch.__version__.split(".")[:2])
MODERN = TORCH >= (2, 4)  # fused optimizers everywhere, and a mature compiler


@cache
def has_bf16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return MODERN and torch.cuda.get_device_capability(device) >= (8, 0)
    return MODERN and device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


@cache
def can_compile(device: torch.device) -> bool:
    """Triton needs a recent GPU, and a C compiler for its launcher."""
    return (
        MODERN
        and device.type == "cuda"
        and torch.cuda.get_device_capability(device) >= (7, 5)
        and find_spec("triton") is not None
        and any(map(shutil.which, ("gcc", "clang")))
    )


def autocast(device: torch.device, bf16: bool | None) -> torch.autocast:
    """bfloat16 if `bf16` says so or, when it is None, if the hardware has it."""
    enabled = has_bf16(device) if bf16 is None else bf16
    kind = "cuda" if enabled and device.type == "cuda" else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=enabled, cache_enabled=False)


def is_tracing() -> bool:
    """Whether the code is being compiled or exported, not run."""
    return torch.jit.is_tracing() or (MODERN and torch.compiler.is_compiling())


def is_eager_cpu(tensor: torch.Tensor) -> bool:
    """Here reading a value back is free and padding is paid for in full, so shapes follow the data."""
    return tensor.device.type == "cpu" and not is_tracing()
