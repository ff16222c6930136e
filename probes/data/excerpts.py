"""A frame of a video, kept as the video's own packets. That loses nothing, and takes no more room than the video.

It holds the packets from its key frame on, and is decoded whenever it is shown, with the pixels checked against their
digest. Where key frames are far apart and few frames are sampled, the reader keeps those as PNG instead, at up to 8
times that room.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from probes.support.errors import require

# A container may hold these in place of the packets, and they decide the pixels.
_SETTINGS = ("width", "height", "colorspace", "color_range", "color_primaries", "color_trc")


class _Header(BaseModel):
    format: Literal[1] = 1
    decoder: str
    settings: dict[str, int]
    extradata: str  # in hexadecimal
    packets: list[tuple[int, int]]  # each one's presentation time and size


@dataclass(frozen=True)
class Run:
    """Packets from a key frame on, with all that a decoder needs: a line of JSON, and then the packets."""

    content: bytes = field(repr=False)

    @classmethod
    def of(cls, decoder: Any, packets: list[Any]) -> "Run":
        header = _Header(
            decoder=decoder.name,
            settings={name: int(getattr(decoder, name)) for name in _SETTINGS},
            extradata=(decoder.extradata or b"").hex(),
            packets=[(packet.pts, packet.size) for packet in packets],
        )
        return cls(b"".join([header.model_dump_json().encode(), b"\n", *map(bytes, packets)]))

    @cached_property
    def key(self) -> str:
        return f"run-{hashlib.sha256(self.content).hexdigest()}"

    def pixels(self, time: int) -> np.ndarray:
        """The frame of this presentation time, as uint8 (height, width, 3). Raises ValueError if none comes out."""
        av = require("av", "lerobot")
        start = self.content.index(b"\n") + 1
        header = _Header.model_validate_json(self.content[:start])
        decoder = av.CodecContext.create(header.decoder, "r")
        decoder.thread_count = 1
        decoder.extradata = bytes.fromhex(header.extradata) or None
        for name, value in header.settings.items():
            setattr(decoder, name, value)
        for pts, size in header.packets:
            packet = av.Packet(size)  # which pads the bytes, as decoders expect
            packet.update(self.content[start : start + size])
            packet.pts = pts
            start += size
            # In an open group of pictures the first few refer to what came before. The wanted one does not.
            with suppress(av.FFmpegError):
                for frame in decoder.decode(packet):
                    if frame.pts == time:
                        return frame.to_ndarray(format="rgb24")
        with suppress(av.FFmpegError):
            for frame in decoder.decode(None):
                if frame.pts == time:
                    return frame.to_ndarray(format="rgb24")
        raise ValueError("the packets do not hold the frame")


@dataclass(frozen=True)
class Excerpt:
    """One frame. Its digest and its sketch were taken as it was read, since decoding it again takes a whole run."""

    run: Run
    time: int
    digest: str
    sketch: str
