"""openpi's websocket messages: MessagePack, with NumPy values as tagged maps.

`probes serve` adds two keys to them, and stays usable by openpi's own client.
"""

from typing import Any, Literal

import msgpack
import numpy as np
from pydantic import BaseModel

API_KEY_VARIABLE = "PROBES_API_KEY"
GREETING = "policy_probes"  # in the first message
NOISE = "policy_probes/noise"  # in an observation
MAX_BYTES = 64 << 20


class Greeting(BaseModel):
    format: Literal[1] = 1
    name: str
    fingerprint: str | None
    noise_shape: tuple[int, ...] | None
    device: str
    history: int = 1


def pack(message: Any) -> bytes:
    return msgpack.packb(message, default=_tagged)


def unpack(message: bytes) -> Any:
    return msgpack.unpackb(message, object_hook=_untagged)


def _tagged(value: Any) -> dict[bytes, Any]:
    if isinstance(value, np.generic):
        return {b"__npgeneric__": True, b"dtype": value.dtype.str, b"data": value.item()}
    return {b"__ndarray__": True, b"dtype": value.dtype.str, b"shape": value.shape, b"data": value.tobytes()}


def _untagged(entry: dict[Any, Any]) -> Any:
    if b"__ndarray__" in entry:
        return np.frombuffer(entry[b"data"], entry[b"dtype"]).reshape(entry[b"shape"])
    return entry[b"data"] if b"__npgeneric__" in entry else entry
