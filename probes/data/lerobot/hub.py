"""A dataset on the hub as LeRobot finds it: at the tag of its format, and in LeRobot's own cache if it is there."""

import os
import re
from itertools import chain
from pathlib import Path

from probes.data.lerobot.dataset import LeRobotDataset
from probes.data.lerobot.info import INFO, VERSIONS
from probes.data.location import Location
from probes.support.errors import SetupError
from probes.support.progress import say

_ADDRESS = re.compile(r"hf://datasets/(?P<name>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?(?P<inside>/.*)?")
_TAGS = VERSIONS[::-1]  # the newest first


def open_as_lerobot(address: str) -> LeRobotDataset | None:
    """The downloaded copy if it is whole, else the dataset at its tag. None if the address is to be taken as it is."""
    match = _ADDRESS.fullmatch(address)
    if match is None:
        return None
    name, revision, inside = match["name"], match["revision"], (match["inside"] or "").rstrip("/")
    copies = (_whole_copy(downloaded(name, tag) / inside.lstrip("/")) for tag in ([revision] if revision else _TAGS))
    on_the_hub = (_tagged(f"hf://datasets/{name}@{tag}{inside}") for tag in ([] if revision else _TAGS))
    for dataset in chain(copies, on_the_hub):
        if dataset is not None:
            dataset.name = (name + inside).rpartition("/")[2]
            return dataset
    return None


def downloaded(name: str, revision: str) -> Path:
    """Where LeRobot keeps this revision of `owner/name`, in the layout of the hub's cache. It may not exist."""
    repository = lerobot_home() / "hub" / f"datasets--{name.replace('/', '--')}"
    reference = repository / "refs" / revision
    commit = reference.read_text().strip() if reference.is_file() else revision
    return repository / "snapshots" / commit


def lerobot_home() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    hub = os.environ.get("HF_HOME", f"{caches}/huggingface")
    return Path(os.environ.get("HF_LEROBOT_HOME", f"{hub}/lerobot")).expanduser()


def _whole_copy(folder: Path) -> LeRobotDataset | None:
    """LeRobot downloads only the episodes that it trains on, and a study of those alone would be another study."""
    if not (folder / INFO).is_file():
        return None
    try:
        dataset = LeRobotDataset(Location.at(str(folder)))
        if not dataset.has_every_file():
            return None
    except SetupError:  # such as a download that was cut short
        return None
    say(f"Reading the copy that LeRobot downloaded, in {folder}")
    return dataset


def _tagged(address: str) -> LeRobotDataset | None:
    location = Location.at(address)
    return LeRobotDataset(location) if (location / INFO).exists() else None
