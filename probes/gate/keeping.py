"""Where a run's results go, so that they destroy no other kind of result."""

from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import NamedTuple

from probes.gate.baseline import Baseline
from probes.record import RESULTS, RUN_FILES, Results, read
from probes.record.decision import PASSES, Reason
from probes.support.cache import write_together
from probes.support.errors import SetupError


class Kind(StrEnum):
    BASELINE = "baseline"
    SWEEP = "sweep"
    SHEET = "tolerance sheet"
    BASELINE_WITH_SHEET = "baseline with a tolerance sheet"
    RUN = "run"
    UNKNOWN = "results.json"  # a later release's, or another program's


class Place(NamedTuple):
    folder: Path
    notice: str = ""  # what became of the results that were in --out


def make_room(results: Results, out: Path, *, is_recorded: bool) -> Place:
    """The folder to write these results to. What they would replace is first copied aside, unless it is their like.

    A sound baseline is not lost to a new one that has a finding, and is not even moved for one that failed.
    """
    earlier = _stored(out)
    if is_recorded and earlier and not Baseline(out, earlier).flaw:
        if results.exit_status != PASSES:
            failed = _beside(out, "failed", kind_of(results))
            return Place(failed, f"This run is no baseline, so the one in {out} was kept.")
        if results.findings:
            return Place(out, f"This baseline has a finding, so the earlier one was kept in {_copy_aside(out)}.")
    kind = _kind_in(out)
    if kind in (None, kind_of(results)):
        return Place(out)
    return Place(out, f"The {kind} that was in {out} was kept in {_copy_aside(out)}.")


def kind_of(results: Results) -> Kind:
    if results.ranking:
        return Kind.SWEEP
    if results.decision.reason is Reason.RECORDED:
        return Kind.BASELINE_WITH_SHEET if results.tolerances else Kind.BASELINE
    return Kind.SHEET if results.tolerances else Kind.RUN


def _stored(folder: Path) -> Results | None:
    try:
        return read(Results, folder / RESULTS)
    except SetupError:
        return None


def _kind_in(folder: Path) -> Kind | None:
    if not (folder / RESULTS).is_file():
        return None
    results = _stored(folder)
    return kind_of(results) if results else Kind.UNKNOWN


def _beside(out: Path, suffix: str, kind: Kind | None) -> Path:
    """The first of `<out>-<suffix>`, `<out>-<suffix>-2`, ... that holds no other kind of result."""
    folder = out.with_name(f"{out.name}-{suffix}")
    for number in count(2):
        if _kind_in(folder) in (None, kind):
            break
        folder = out.with_name(f"{out.name}-{suffix}-{number}")
    return folder


def _copy_aside(out: Path) -> Path:
    previous = _beside(out, "previous", _kind_in(out))
    write_together(previous, {name: (out / name).read_bytes() for name in RUN_FILES if (out / name).is_file()})
    return previous
