"""The precision in which a robot runs a policy."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch

from probes.policies.trial import FULL_PRECISION, LOW_PRECISION


@contextmanager
def robots_precision(device: torch.device, *, use_amp: bool) -> Iterator[None]:
    """On a GPU, LeRobot's rollouts multiply in TF32, and in mixed precision if the config asks for it."""
    if device.type != "cuda":
        yield
        return
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    before = matmul.allow_tf32, cudnn.allow_tf32
    matmul.allow_tf32 = cudnn.allow_tf32 = True
    try:
        with torch.autocast("cuda") if use_amp else nullcontext():
            yield
    finally:
        matmul.allow_tf32, cudnn.allow_tf32 = before


def rounding_of(network: Any, device: torch.device) -> float:
    """The share of a dimension's size by which rounding may move this network's actions."""
    has_short_weights = any(weight.dtype in (torch.bfloat16, torch.float16) for weight in network.parameters())
    if device.type == "cuda" or has_short_weights or getattr(network.config, "use_bf16", False):
        return LOW_PRECISION
    return FULL_PRECISION
