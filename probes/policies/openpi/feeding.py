"""From an observation to what a config's data transforms read, by the way that a frame takes in its training."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from openpi import transforms

from probes.policies.protocol import Observation
from probes.robots import presets
from probes.support.errors import SetupError, one_line
from probes.support.progress import say

_PRESET_KEYS = [set(preset.robot.keys) for preset in presets.every()]


class Feed:
    """An observation that already has the keys of openpi's own clients, as DROID's has, is left as it is."""

    def __init__(self, name: str, data: Any) -> None:
        self._name, self._data = name, data
        steps = data.repack_transforms.inputs
        sources, targets = (_mapping(steps[0]), _mapping(steps[-1])) if steps else ({}, {})
        self._action_keys = {*data.action_sequence_keys, sources.get("actions", "actions")}
        self._from_lerobot = data.rlds_data_dir is None and bool(steps or data.repo_id)
        self._task_keys = {sources.get("prompt", "prompt"), *(["task"] if self._from_lerobot else [])}
        self._columns = set(sources.values()) - self._action_keys - self._task_keys
        self._client_keys = {key for key in targets if sources.get(key) not in self._action_keys | self._task_keys}
        self._preset_keys = [keys for keys in _PRESET_KEYS if not targets or targets.keys() >= keys]  # that it takes
        self._checked: set[tuple[str, ...]] = set()
        later = (*data.data_transforms.inputs, *data.model_transforms.inputs)
        default = next((s.prompt for s in later if isinstance(s, transforms.InjectDefaultPrompt) and s.prompt), None)
        reads_tasks = "prompt" in targets if targets else data.prompt_from_task
        self._default_prompt = None if reads_tasks else default

    def __call__(self, observation: Observation) -> Observation:
        """The first of each form is tried out, so that a misfit is named before the model meets it."""
        fed = self._repacked(observation)
        if (form := tuple(_described(observation))) not in self._checked:
            with self._blaming_the_columns(observation):
                transforms.Normalize(self._data.norm_stats)(self._transformed(fed))
            self._checked.add(form)
            if prompt := self.fixed_prompt(observation):
                say(f"The config {self._name} trains on the one prompt {prompt!r}, so no instruction reaches the model")
        return fed

    def fixed_prompt(self, observation: Observation) -> str | None:
        """The config's default, if its training never saw the dataset's tasks."""
        return None if self._is_a_clients(observation) else self._default_prompt

    def before_scaling(self, observation: Observation, actions: np.ndarray | None = None) -> dict[str, Any]:
        """What openpi computes a checkpoint's statistics from."""
        fed = self._repacked(observation, actions)
        with self._blaming_the_columns(observation | ({} if actions is None else {"actions": actions})):
            return self._transformed(fed)

    def _transformed(self, fed: Observation) -> dict[str, Any]:
        own = jax.tree.map(lambda leaf: leaf.copy("K") if isinstance(leaf, np.ndarray) else leaf, fed)
        return transforms.compose(self._data.data_transforms.inputs)(own)

    def _is_a_clients(self, observation: Observation) -> bool:
        keys = transforms.flatten_dict(observation).keys()
        if any(keys >= taken for taken in self._preset_keys):
            return True
        return bool(self._client_keys) and keys >= self._client_keys and not keys >= self._columns

    def _repacked(self, observation: Observation, actions: np.ndarray | None = None) -> Observation:
        """A repack wants the actions too. Where there are none, a stand-in goes through it and is then dropped."""
        if self._is_a_clients(observation):
            return observation if actions is None else observation | {"actions": actions}
        if missing := self._columns - transforms.flatten_dict(observation).keys():
            raise self._misfit(f"reads {', '.join(sorted(missing))}", observation)
        stand_in = np.zeros((1, 1), np.float32)
        task = {"prompt": observation["prompt"]} if "prompt" in observation else {}
        frame = {key: self._as_loaded(value) for key, value in observation.items() if key != "prompt"}
        frame |= dict.fromkeys(self._task_keys, task.get("prompt", ""))
        frame |= dict.fromkeys(self._action_keys, stand_in if actions is None else actions)
        with self._blaming_the_columns(observation):
            repacked = transforms.compose(self._data.repack_transforms.inputs)(frame)
        fed = {key: value for key, value in repacked.items() if value is not stand_in}
        if actions is None:
            fed.pop("actions", None)
        if self._default_prompt or not task:
            fed.pop("prompt", None)
            return fed
        return task | fed

    def _as_loaded(self, value: Any) -> Any:
        """LeRobot's loader gives an image as floats from 0 to 1, channels first. openpi's RLDS loader does not."""
        is_image = isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.shape[2:] == (3,)
        return (value / np.float32(255)).transpose(2, 0, 1) if is_image and self._from_lerobot else value

    @contextmanager
    def _blaming_the_columns(self, observation: Observation) -> Iterator[None]:
        try:
            yield
        except KeyError as error:
            raise self._misfit(f"reads {error.args[0]}", observation) from error
        except Exception as error:  # the config's own code
            raise self._misfit(f"has transforms or statistics that raise {one_line(error)}", observation) from error

    def _misfit(self, what: str, observation: Observation) -> SetupError:
        choose = (
            "To give it the dataset's own columns in place of a preset's keys, set `preset = \"none\"`"
            if any(observation.keys() & keys for keys in _PRESET_KEYS)
            else "If the dataset has further columns, list those that it needs as `cameras` or `state`"
        )
        return SetupError(
            f"The config {self._name} {what}, and the data gives it {', '.join(_described(observation))}. "
            f"{choose} under [robot] in your registration. Otherwise give --dataset the data that it trains on, "
            "or --openpi-config a config whose repack_transforms name these columns."
        )


def _mapping(step: Any) -> dict[str, str]:
    """From each key that a repack makes to the one that it reads. Of any other transform nothing is known."""
    return transforms.flatten_dict(step.structure) if type(step) is transforms.RepackTransform else {}


def _described(observation: Observation) -> list[str]:
    values = transforms.flatten_dict(observation)
    return [f"{key} ({'x'.join(map(str, np.shape(values[key])))})" for key in values if key != "prompt"]
