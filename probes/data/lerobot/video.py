"""The frames of an episode's steps, from a video of its own or from its stretch of a shared one."""

import bisect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from probes.data.episodes import Encoded, Footage, encode_png, thumbnail_size
from probes.data.excerpts import Excerpt, Run
from probes.data.lerobot.fetching import LARGEST, Fetcher, RemoteFile
from probes.data.lerobot.files import reading
from probes.data.location import Location
from probes.data.pictures import sketch
from probes.support.errors import SetupError, require
from probes.support.hashing import digest

_BLOCK = 256 * 1024  # the least number of bytes to fetch
_REORDERING = 0.5  # seconds by which the order of packets may differ from that of frames
# In an open group of pictures, a decoder that starts at the key frame misses the frames before it and reports damage.
# It is then started this many seconds earlier. Real damage shows however early it starts.
_RUN_UPS = (0, 0.5, 4, 30)
# A frame is decoded from its key frame on whenever it is shown. From a run of more packets than this the frames are
# kept as PNG, unless their pixels would take so many times the room of the run.
_SHORT_RUN, _MOST_GROWTH = 16, 8

T = TypeVar("T")


@dataclass(frozen=True)
class Clip:
    """An episode's frames. Times are seconds in the file."""

    file: Location
    rate: float
    start: float = 0
    end: float = math.inf
    last_end: float = 0  # of any episode in this file


def read_frames(clip: Clip, timestamps: np.ndarray, steps: Sequence[int], fetcher: Fetcher) -> list[Encoded]:
    """The frames of these steps, given the timestamps of all the episode's steps."""
    return _from_stream(clip, fetcher, lambda stream, run_up: _read(stream, clip, timestamps, steps, run_up))


def read_footage(clip: Clip, timestamps: np.ndarray, steps: Sequence[int], fetcher: Fetcher) -> Footage:
    """A thumbnail of every step, and the frames of `steps`, from one pass of the decoder."""
    return _from_stream(clip, fetcher, lambda stream, run_up: _scan(stream, clip, timestamps, steps, run_up))


def _from_stream(clip: Clip, fetcher: Fetcher, read: Callable[[Any, float], T]) -> T:
    """What `read(stream, run_up)` gives, at the shortest run-up with which it can decode the clip."""
    av = require("av", "lerobot")
    with reading(clip.file), fetcher.open(clip.file) as handle:
        if isinstance(handle, RemoteFile):
            handle.ahead, handle.grows = _BLOCK, True  # the index of a long video takes megabytes
        with av.open(handle, "r", options={"probesize": "32"}) as container:
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise SetupError(f"{clip.file} is in a codec that av cannot decode. Encode it as AV1 or H.264.")
            # By default FFmpeg paints over damage, and the policy would be shown a smeared frame.
            stream.codec_context.options = {"err_detect": "explode"}
            stream.codec_context.thread_count = 1  # so that an error belongs to the packet just given
            seconds = _length(stream, clip)
            if isinstance(handle, RemoteFile):
                share = min(1, 1.25 * (clip.end - clip.start + 2 * _REORDERING) / seconds)
                handle.next_ahead, handle.grows = min(int(share * handle.size), LARGEST), False
            for run_up in _RUN_UPS[:-1]:
                try:
                    return read(stream, run_up)
                except (av.FFmpegError, ValueError):
                    continue
            return read(stream, _RUN_UPS[-1])


def _length(stream: Any, clip: Clip) -> float:
    if not stream.duration:
        return math.inf if clip.last_end else 1
    seconds = float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if clip.last_end > max(seconds, stream.frames / clip.rate) + 0.5 / clip.rate:
        raise SetupError(
            f"{clip.file} ends at {seconds:.3f} s, but meta/episodes has episodes in it up to {clip.last_end:.3f} s: "
            "it is cut short, or their timestamps are shifted. Copy or convert the dataset again."
        )
    return seconds


def _read(stream: Any, clip: Clip, timestamps: np.ndarray, steps: Sequence[int], run_up: float) -> list[Encoded]:
    packets = _packets(stream, clip, run_up)
    shown = _shown(packets, float(stream.time_base), clip, timestamps, steps)
    runs = _runs(packets, sorted(set(shown)), run_up / stream.time_base, stream.time_base)
    frames: dict[int, Encoded] = {}
    for run, times in runs:
        frames |= _encoded(stream, run, times)
    last = frames[max(frames)] if frames else None
    if isinstance(last, Excerpt) and not _stands_alone(last):
        for run, times in runs:
            frames |= {time: encode_png(pixels) for time, pixels in _decoded(stream, run, times)}
    return [frames[time] for time in shown]


def _scan(stream: Any, clip: Clip, timestamps: np.ndarray, steps: Sequence[int], run_up: float) -> Footage:
    packets = _packets(stream, clip, run_up)
    shown = _shown(packets, float(stream.time_base), clip, timestamps, range(len(timestamps)))
    ((opening, _),) = _runs(packets, [min(shown)], run_up / stream.time_base, stream.time_base)
    wanted = {shown[step] for step in steps}
    scaler = require("av.video.reformatter", "lerobot").VideoReformatter()
    thumbnails, frames = {}, {}
    for time, frame in _video_frames(stream, packets[packets.index(opening[0]) :], sorted(set(shown))):
        width, height = thumbnail_size(frame.width, frame.height)
        thumbnails[time] = scaler.reformat(frame, width, height, "gray", interpolation="AREA").to_ndarray().copy()
        if time in wanted:
            frames[time] = frame.to_ndarray(format="rgb24")
    return Footage(np.array([thumbnails[time] for time in shown]), [frames[shown[step]] for step in steps])


def _encoded(stream: Any, packets: list[Any], times: list[int]) -> dict[int, Encoded]:
    """The frames at these times of one run. Only one is held uncompressed at once."""
    decoder = stream.codec_context
    run = Run.of(decoder, packets)
    frames: dict[int, Encoded] = {}
    for time, pixels in _decoded(stream, packets, times):
        if len(packets) > _SHORT_RUN and len(times) * pixels.nbytes <= _MOST_GROWTH * len(run.content):
            frames[time] = encode_png(pixels)
        else:
            frames[time] = Excerpt(run, time, digest(pixels), sketch(pixels))
    return frames


def _stands_alone(excerpt: Excerpt) -> bool:
    """Whether it gives the same pixels without its file. A container can hold settings that a run does not take."""
    try:
        return digest(excerpt.run.pixels(excerpt.time)) == excerpt.digest
    except ValueError:
        return False


def _packets(stream: Any, clip: Clip, run_up: float) -> list[Any]:
    """The clip's, from a key frame before it, in the order of decoding."""
    if clip.start or run_up:
        earliest = max(0, clip.start - _REORDERING - run_up)
        stream.container.seek(int(earliest / stream.time_base), stream=stream)
    packets, end = [], (clip.end + _REORDERING) / float(stream.time_base)
    for packet in stream.container.demux(stream):
        if packet.is_corrupt:
            raise ValueError("a frame is incomplete")
        if packet.pts is not None:
            packets.append(packet)
            if (packet.pts if packet.dts is None else packet.dts) > end:
                break
    if clip.end == math.inf and len(packets) < stream.frames and not any(packet.is_discard for packet in packets):
        raise ValueError(f"it holds {len(packets)} of its {stream.frames} frames")
    return packets


def _shown(packets: list[Any], tick: float, clip: Clip, timestamps: np.ndarray, steps: Sequence[int]) -> list[int]:
    """The presentation time of each step's frame.

    A recorder that writes one frame a step spaces them evenly, whatever its clock said, so there the timestamps
    would lead to a neighbour's frame. In any other video the nearest frame is taken, as LeRobot does.
    """
    half = 0.5 / clip.rate
    all_ticks = np.array(sorted(packet.pts for packet in packets if not packet.is_discard))
    ticks = all_ticks[(clip.start - half <= all_ticks * tick) & (all_ticks * tick < clip.end - half)]
    if len(ticks) == len(timestamps):
        return ticks[list(steps)].tolist()
    reach = max(half, np.median(np.diff(ticks)) * tick / 2 if len(ticks) > 1 else 0) + 1e-4
    shown = []
    for time in clip.start + timestamps[list(steps)]:
        distances = np.abs(ticks * tick - time)
        if not (distances <= reach).any():
            raise SetupError(
                f"{clip.file} has no frame at {time:.3f} s: it is cut short, or its timestamps disagree with the "
                "episode's. Copy or convert the dataset again."
            )
        shown.append(int(ticks[distances.argmin()]))
    return shown


def _runs(packets: list[Any], wanted: list[int], run_up: float, tick: float) -> list[tuple[list[Any], list[int]]]:
    """The whole groups of pictures that hold these rising times, each with its times, from `run_up` ticks before."""
    keys = [place for place, packet in enumerate(packets) if packet.is_keyframe]
    key_times = [packets[place].pts for place in keys]
    places = {packet.pts: place for place, packet in enumerate(packets)}
    times_from: dict[int, list[int]] = {}
    for time in wanted:
        if (key := bisect.bisect_right(key_times, time) - 1) < 0:
            raise ValueError(f"no key frame comes before {float(time * tick):.3f} s")
        start = keys[max(0, bisect.bisect_right(key_times, key_times[key] - run_up) - 1)]
        times_from.setdefault(start, []).append(time)
    runs, ends = [], [*keys, len(packets)]
    for start, times in times_from.items():
        end = ends[bisect.bisect_right(ends, max(places[time] for time in times))]
        runs.append((packets[start:end], times))
    return runs


def _decoded(stream: Any, packets: list[Any], times: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Each of these rising times with its pixels, from packets that begin with a key frame."""
    for time, frame in _video_frames(stream, packets, times):
        yield time, frame.to_ndarray(format="rgb24")


def _video_frames(stream: Any, packets: list[Any], times: list[int]) -> Iterator[tuple[int, Any]]:
    """The same, with each frame as the decoder gives it."""
    av, decoder = require("av", "lerobot"), stream.codec_context
    decoder.flush_buffers()
    place, wanted = 0, set(times)
    ready: dict[int, Any] = {}
    for time in times:
        while time not in ready:
            if place > len(packets):
                raise ValueError(f"the frame at {float(time * stream.time_base):.3f} s cannot be decoded")
            try:
                frames = decoder.decode(packets[place] if place < len(packets) else None)
                ready |= {frame.pts: frame for frame in frames if frame.pts in wanted}
            except av.FFmpegError:
                own_key = max(at for at, packet in enumerate(packets) if packet.is_keyframe and packet.pts <= time)
                if place >= own_key:  # the frame does not depend on what comes before its key frame
                    raise
            place += 1
        if ready[time].is_corrupt:
            raise ValueError(f"the frame at {ready[time].time:.3f} s is corrupt")
        yield time, ready.pop(time)
