"""From what the user typed to an opened dataset."""

from collections.abc import Callable
from pathlib import Path

from probes.data import rlds
from probes.data.episodes import Dataset
from probes.data.lerobot import dataset as lerobot
from probes.data.lerobot import hub
from probes.data.location import Location
from probes.robots import presets
from probes.support.errors import SetupError, one_line

FORMATS: list[tuple[Callable[[Location], Location | None], Callable[[Location], Dataset]]] = [
    (lerobot.find, lerobot.LeRobotDataset),
    (rlds.find, rlds.RldsDataset),
]
# Datasets that are made and not read, as `name` or `name:variant`. `session` adds the demo's.
BUILT_IN: dict[str, Callable[[str], Dataset]] = {}


def open_dataset(address: str) -> Dataset:
    name, _, variant = address.partition(":")
    if name in BUILT_IN:
        return BUILT_IN[name](variant)
    address = _spelled_out(address)
    if tagged := hub.open_as_lerobot(address):
        return tagged
    location = Location.at(address)
    try:
        for find, dataset in FORMATS:
            if found := find(location):
                return dataset(found)
        exists = location.exists()
    except SetupError:
        raise
    except Exception as error:  # such as a folder that may not be listed
        raise SetupError(f"{location} cannot be read ({one_line(error)}). Check the address.") from error
    raise SetupError(
        f"{location} {'is not a dataset' if exists else 'does not exist'}. Give a folder with "
        "dataset_info.json (RLDS) or meta/info.json (LeRobot), a gs:// or hf:// address, or `demo`."
    )


def _spelled_out(address: str) -> str:
    preset = presets.for_dataset(address)
    if preset and preset.study and not Path(address).exists():
        return preset.study.address
    if address.startswith("hf://") and not address.startswith("hf://datasets/"):
        return address.replace("hf://", "hf://datasets/", 1)
    return address
