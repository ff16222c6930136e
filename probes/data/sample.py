"""The episodes and states that a study is about."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from probes.data.episodes import Dataset, Selection
from probes.data.filters import filtered, with_feasible
from probes.data.formats import open_dataset
from probes.data.pairing import Pairing, pair_across_labs, pair_instructions
from probes.data.states import MOMENTS, EpisodeFacts, State
from probes.data.stored import StoredEpisode, restore, store
from probes.registration.schema import Data, Registration
from probes.robots import droid_columns
from probes.support.cache import Cache
from probes.support.errors import SetupError
from probes.support.hashing import digest
from probes.support.progress import progress


@dataclass(frozen=True)
class Sample:
    address: str
    dataset: Dataset
    seed: int
    episodes: list[EpisodeFacts]
    states: list[State]

    @cached_property
    def studied(self) -> list[int]:
        """The indices of the five states an episode, without the gate's moments."""
        return [index for index, state in enumerate(self.states) if state.phase not in MOMENTS]

    @cached_property
    def pairings(self) -> dict[str, Pairing]:
        return {
            "scene": pair_across_labs(self.episodes, self.seed),
            "instruction": pair_instructions(self.episodes, self.seed),
        }

    @property
    def is_droid_100(self) -> bool:
        """The whole of it. Its builder has the name of the full dataset's."""
        named = self.dataset.name in ("r2d2_faceblur", "droid_100")
        return named and self.dataset.total == len(self.episodes) == 100

    @property
    def counts(self) -> dict[str, int]:
        annotated = sum(bool(episode.instructions) for episode in self.episodes)
        return {
            "data.episodes": len(self.episodes),
            "data.annotated": annotated,
            "data.failed": sum(episode.success is False for episode in self.episodes),
            "data.failed_annotated": sum(e.success is False and bool(e.instructions) for e in self.episodes),
            "data.labs": len({episode.lab for episode in self.episodes} - {None}),
            "data.states": len(self.studied),
            "data.annotated_states": sum(bool(self.states[i].episode.instructions) for i in self.studied),
        }


def load_sample(address: str, episodes: int, registration: Registration, cache: Cache) -> Sample:
    data, seed = registration.data, registration.study.seed
    dataset = open_dataset(address)
    roles = _roles(dataset, data, address)
    choice = data.model_dump(include={"successful_only", "labs", "episode_ids", "columns"})
    kept = cache / "states" / digest(dataset.fingerprint, choice, seed, min(episodes, dataset.total))
    if (lines := _whole(kept, dataset, episodes)) is None:
        with kept.locked():
            lines = _whole(kept, dataset, episodes) or _read(dataset, roles, episodes, data, seed, kept)
            kept.put("episodes", json.dumps([episodes, dataset.total, dataset.notes]).encode() + b"\n" + lines)
    facts = with_feasible([episode.facts for episode in _parsed(lines)], data)
    states = [
        restore(state, slot, episode, kept)
        for episode, stored in zip(facts, _parsed(lines), strict=True)
        for slot, state in enumerate(stored.states)
    ]
    return Sample(address, dataset, seed, facts, states)


def _roles(dataset: Dataset, data: Data, address: str) -> dict[str, str]:
    chosen = {} if dataset.format == "demo" else {str(role): name for role, name in data.columns.items()}
    droid_columns.check_rate(dataset.rate, address)
    try:
        return droid_columns.assign(dataset.columns, chosen, address)
    except SetupError as error:
        raise SetupError(" ".join([str(error), *dataset.notes])) from error


def selection(roles: Mapping[str, str]) -> Selection:
    numbers, cameras = (
        tuple(dict.fromkeys(roles[role] for role in group if role in roles))
        for group in (droid_columns.SIGNALS, droid_columns.CAMERAS)
    )
    return Selection(numbers, cameras, roles.get("episode_path"), roles.get("success"))


def _whole(kept: Cache, dataset: Dataset, count: int) -> bytes | None:
    """The stored episodes, if they serve. The dataset is then told what reading it had shown."""
    header, _, lines = (kept.get("episodes") or b"").partition(b"\n")
    if not lines or not all(episode.is_whole(kept) for episode in _parsed(lines)):
        return None
    asked, total, notes = json.loads(header)
    if min(asked, total) != min(count, total):
        return None
    dataset.total, dataset.notes = total, notes
    return lines


def _parsed(lines: bytes) -> Iterator[StoredEpisode]:
    return map(StoredEpisode.model_validate_json, lines.splitlines())


def _read(dataset: Dataset, roles: Mapping[str, str], count: int, data: Data, seed: int, frames: Cache) -> bytes:
    lines = {}
    with progress("Sampling episodes", min(count, len(data.episode_ids) or dataset.total)) as advance:
        for episode in islice(filtered(dataset, data, seed, selection(roles)), count):
            lines[episode.id] = store(episode, roles, frames).model_dump_json()
            advance(1)
    if not lines:
        raise SetupError(
            f"None of the {dataset.total} episodes passes the registration's [data] filters. "
            "`probes inspect` without them shows the labs and outcomes that the dataset names."
        )
    return "\n".join(lines[key] for key in sorted(lines)).encode()
