"""A family of policies: all that the rest of the code needs to know of one kind of checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from probes.policies.protocol import PolicySource
from probes.support.cache import Cache


@dataclass(frozen=True)
class OpenOptions:
    """What the command line says of how a policy is to be opened."""

    cache: Cache
    config: str | None = None  # --openpi-config
    engine: bool = True  # false for --no-engine
    trust_remote_code: bool = False


@dataclass(frozen=True)
class Family:
    """How one kind of `--policy` is recognised, listed by step and opened.

    The source that `open` returns loads the policy, and its `examine` inspects the files for preflight.
    """

    name: str  # the `kind` of its sources, which is stored with the results
    recognises: Callable[[str], bool]
    open: Callable[[str, OpenOptions], PolicySource]
    steps: Callable[[str], list[str]] = lambda spec: []  # of a training run, earliest first, damaged ones too
    files: Callable[[Path], list[Path]] | None = None  # of a checkpoint's folder, which a Ray worker is sent
    code: Callable[[PolicySource], str | None] = lambda source: None  # the user's own, as module:attribute
    takes_config: bool = False
    is_remote: bool = False  # it runs in another process, so a cluster cannot load it
    shows_engine: bool = True  # the terminal says which engine and device ran it
    names_its_dataset: bool = False  # without --dataset, the one that it was trained on is taken
    dataset: str | None = None  # without --dataset, if every policy is of this family
    environment: str | None = None  # without --environment, as module:factory
    aside: str = ""  # follows a policy's name in every output
    caveat: str = ""  # what a report on it must not be taken to show


def numbered_steps(spec: str) -> list[str]:
    """The numbered folders in a training run's folder or its `checkpoints`. Unfinished steps have other names."""
    run = Path(spec).expanduser()
    steps = []
    for path in (*run.glob("*"), *run.glob("checkpoints/*")):
        if path.name.isdecimal() and path.is_dir():
            steps.append(path)
    steps.sort(key=lambda path: int(path.name))
    return [str(path) for path in steps]
