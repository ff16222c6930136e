"""A loaded model as a policy: LeRobot's own path, with no state between calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import torch

from probes.policies.lerobot.chunks import WAYS, Way, actions_in, as_on_a_robot, directly
from probes.policies.lerobot.columns import Column
from probes.policies.lerobot.loading import Model
from probes.policies.lerobot.precision import robots_precision, rounding_of
from probes.policies.lerobot.randomness import Noise, PairedDraws, seed_of, seeded_globally
from probes.policies.protocol import Observation
from probes.policies.trial import FULL_PRECISION, agree
from probes.support.errors import SetupError, one_line
from probes.support.hashing import seeded
from probes.support.progress import say

_AS_A_SEED = (1, 32)  # the noise of a policy whose draws are not normal ones
_TRIALS = 4  # a policy that draws, and gives the same chunk this many times more, is deterministic

# The types whose actions our tests hold to LeRobot's own.
_TESTED = ("act", "diffusion", "smolvla")
_TESTED_AFTER_0_4 = ("pi0", "pi05", "groot")


@dataclass(frozen=True)
class Pass:
    """One pass through the network."""

    actions: np.ndarray  # rows, steps, dimensions
    paired: list[tuple[int, ...]]  # the shapes of the draws that were made row by row
    drew_otherwise: bool  # so that a row's actions depend on the rows beside it
    raw: torch.Tensor  # the actions before the postprocessor


class LeRobotPolicy:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.device = torch.cuda.get_device_name() if model.device.type == "cuda" else "cpu"
        self.history = _history(model.network.config)
        self.rounding = rounding_of(model.network, model.device)
        self._may_draw = True
        self._in_whole_chunks = False
        example = model.made_up_frame()
        if self.history > 1:
            example |= {column.name: np.stack([example[column.name]] * self.history) for column in model.inputs}
        self.way, self.trial = self._way_of_the_robot(example)
        self._may_draw = bool(self.trial.paired)  # watching for draws slows every operation
        self._in_whole_chunks = self._in_whole_chunks or self._takes_whole_chunks(example)
        self.noise_shape = self._noise_shape(example)
        self._type = model.checkpoint.config.get("type")
        if not _is_tested(self._type):
            say(f"LeRobot's type {self._type} is untested: only its first action is checked against select_action")

    @property
    def how(self) -> str:
        return "LeRobot's own path"

    @property
    def engine(self) -> str:
        return self.how if _is_tested(self._type) else f"{self.how} (the type {self._type} is untested)"

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]:
        if noise is None and self.noise_shape:
            noise = np.random.default_rng().standard_normal(self.noise_shape, np.float32)
        self.check(obs, noise)
        return {"actions": self.run([obs], [noise if self.noise_shape else None]).actions[0]}

    def check(self, obs: Observation, noise: Noise) -> None:
        name = self.model.checkpoint.name
        if self.noise_shape and np.shape(noise) != self.noise_shape:  # type: ignore[arg-type]
            raise SetupError(f"{name} takes noise of shape {self.noise_shape}, as its noise_shape says.")
        for column in self.model.inputs:
            if column.name not in obs:
                raise SetupError(
                    f"{name} reads the column {column.name}, and the data has only {', '.join(obs)}. "
                    "Give --dataset a dataset with the columns that it was trained on."
                )
            shape = np.shape(obs[column.name]) or (1,)
            wanted = ((self.history,) if self.history > 1 else ()) + column.shape
            if self._fixed(column, shape) != self._fixed(column, wanted):
                raise SetupError(
                    f"{name} takes {column.name} with the shape {wanted}, and the data gives {shape}. "
                    "Give --dataset a dataset of the robot that it was trained for."
                )

    def _fixed(self, column: Column, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The axes that must match. Some types resize their images and some pad the state: preflight judges those."""
        if column.is_camera:
            return (len(shape), *shape[:-3], shape[-1])
        return shape[:-1] if hasattr(self.model.network.config, "max_state_dim") else shape

    def run(self, observations: Sequence[Observation], noises: Sequence[Noise], way: Way | None = None) -> Pass:
        draws = PairedDraws(noises)
        with self.afresh(), seeded_globally(seed_of(noises[0])) as drew:
            predict = self.ready(observations, way or self.way)
            with draws if self._may_draw else nullcontext():
                raw = predict()
            return Pass(self.postprocessed(raw), draws.shapes, drew(), raw)

    @contextmanager
    def afresh(self) -> Iterator[None]:
        """A block in which the network and its processors run as at the start of a robot's episode."""
        model = self.model
        for part in (model.network, model.preprocessor, model.postprocessor):
            part.reset()
        precision = robots_precision(model.device, use_amp=model.network.config.use_amp)
        # Compiled code would draw out of our sight, and be compiled again for each size of batch.
        with torch.inference_mode(), torch.compiler.set_stance("force_eager"), precision:
            yield

    def ready(self, observations: Sequence[Observation], way: Way) -> Callable[[], torch.Tensor]:
        """The call that gives the network's chunks, after the preprocessor and the history."""
        steps = [self.model.prepared([self._frame(obs, step) for obs in observations]) for step in range(self.history)]
        predict = way(self.model.network, steps)
        return lambda: actions_in(predict())

    def postprocessed(self, raw: torch.Tensor) -> np.ndarray:
        """(rows, steps, dimensions), in the dataset's units."""
        if self._in_whole_chunks:
            actions = self.model.postprocessor(raw.clone())
        else:
            actions = torch.stack([self.model.postprocessor(action) for action in raw.clone().unbind(1)], 1)
        return actions.float().cpu().numpy()

    def _frame(self, obs: Observation, step: int) -> Observation:
        return obs if self.history == 1 else obs | {c.name: obs[c.name][step] for c in self.model.inputs}

    def _way_of_the_robot(self, example: Observation) -> tuple[Way, Pass]:
        """The first way whose chunk begins with the action that a robot would be given, and its pass."""
        try:
            first = self.run([example], [None], as_on_a_robot).actions[0, 0]
        except Exception as error:
            # With RTC, and for GR00T's relative actions, a robot is given whole chunks.
            is_refused = isinstance(error, NotImplementedError) or self.model.checkpoint.uses_rtc
            if is_refused and self.history == 1:
                return directly, self._whole_chunk(example)
            raise self._unusable(one_line(error)) from error
        problem = "its chunk does not begin with the action that select_action gives"
        for way in WAYS:
            try:
                trial = self.run([example], [None], way)
            except Exception as error:  # a type lacks a way in any manner
                problem = one_line(error)
                continue
            start = trial.actions[0, 0]
            if start.shape == first.shape and np.allclose(start, first, rtol=1e-3, atol=1e-3, equal_nan=True):
                return way, trial
        raise self._unusable(problem)

    def _whole_chunk(self, example: Observation) -> Pass:
        self._in_whole_chunks = True
        try:
            return self.run([example], [None], directly)
        except Exception as error:
            raise self._unusable(one_line(error)) from error

    def _takes_whole_chunks(self, example: Observation) -> bool:
        """Whether the postprocessor gives a whole chunk what it gives the actions in turn, as far as they are run.

        That is the safer call in a batch: one with statistics for each step can take a batch's rows for the steps.
        """
        executed = self.model.checkpoint.executed
        try:
            with self.afresh():
                self.model.prepared([self._frame(example, -1)])
                whole = self.model.postprocessor(self.trial.raw.clone()).float().cpu().numpy()
            return agree(whole[:, :executed], self.trial.actions[:, :executed], FULL_PRECISION)
        except Exception:  # a postprocessor refuses a chunk in any manner
            return False

    def _unusable(self, problem: str) -> SetupError:
        return SetupError(
            f"{self.model.checkpoint.name} loads, and gives no chunk for inputs of the shapes in its config.json "
            f"({problem}). Mend that, or wrap it in a factory (docs/policies.md)."
        )

    def _noise_shape(self, example: Observation) -> tuple[int, ...] | None:
        if not self.trial.paired and not self.trial.drew_otherwise:
            return None
        shape = next(iter(self.trial.paired), ()) or _AS_A_SEED
        chunks = (self.run([example], [seeded(n).standard_normal(shape)]).actions for n in range(_TRIALS))
        return None if all(np.array_equal(chunk, self.trial.actions) for chunk in chunks) else shape


def _history(config: Any) -> int:
    """How many consecutive steps reach back to the oldest one that it was trained with."""
    steps: int = config.n_obs_steps
    for kind in ("", "image_", "state_"):
        for offset in getattr(config, f"{kind}observation_delta_indices", None) or ():
            steps = max(steps, 1 - offset)
    return steps


def _is_tested(kind: str | None) -> bool:
    return kind in _TESTED or (kind in _TESTED_AFTER_0_4 and not version("lerobot").startswith("0.4."))
