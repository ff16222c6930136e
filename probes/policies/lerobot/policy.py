"""A loaded model as a policy: LeRobot's own path, with no state between calls."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from probes.policies.lerobot.chunks import WAYS, Way, actions_in
from probes.policies.lerobot.columns import Column
from probes.policies.lerobot.loading import Model
from probes.policies.lerobot.randomness import Noise, PairedDraws, seed_of, seeded_globally
from probes.policies.protocol import Observation
from probes.support.errors import SetupError, one_line
from probes.support.hashing import seeded

_AS_A_SEED = (1, 32)  # the noise of a policy whose draws are not normal ones
_TRIALS = 4  # a policy that draws, and gives the same chunk this many times more, is deterministic


@dataclass(frozen=True)
class Pass:
    """One pass through the network."""

    actions: np.ndarray  # rows, steps, dimensions
    paired: list[tuple[int, ...]]  # the shapes of the draws that were made row by row
    drew_otherwise: bool  # so that a row's actions depend on the rows beside it


class LeRobotPolicy:
    engine = "LeRobot's own path"

    def __init__(self, model: Model) -> None:
        self.model = model
        self.device = torch.cuda.get_device_name() if model.device.type == "cuda" else "cpu"
        self.history = _history(model.network.config)
        self._may_draw = True
        frame = model.made_up_frame()
        steady = {key: np.stack([value] * self.history) for key, value in frame.items() if key != "prompt"}
        example = frame | steady if self.history > 1 else frame
        self._way, self.trial = self._first_way_that_agrees(example)
        self._may_draw = bool(self.trial.paired)  # watching for draws slows every operation
        self.noise_shape = self._noise_shape(example)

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
        with self._afresh(), seeded_globally(seed_of(noises[0])) as drew:
            steps = [self.model.prepared([self._frame(o, step) for o in observations]) for step in range(self.history)]
            predict = (way or self._way)(self.model.network, steps)
            with draws if self._may_draw else nullcontext():
                chunk = actions_in(predict())
            actions = torch.stack([self.model.postprocessor(action) for action in chunk.unbind(1)], 1)
            return Pass(actions.float().cpu().numpy(), draws.shapes, drew())

    def _frame(self, obs: Observation, step: int) -> Observation:
        return obs if self.history == 1 else obs | {c.name: obs[c.name][step] for c in self.model.inputs}

    @contextmanager
    def _afresh(self) -> Iterator[None]:
        model = self.model
        for part in (model.network, model.preprocessor, model.postprocessor):
            part.reset()
        mixed = model.device.type == "cuda" and model.network.config.use_amp
        precision = torch.autocast("cuda") if mixed else nullcontext()
        # Compiled code would draw out of our sight, and be compiled again for each size of batch.
        with torch.inference_mode(), torch.compiler.set_stance("force_eager"), precision:
            yield

    def _first_way_that_agrees(self, example: Observation) -> tuple[Way, Pass]:
        """Its chunk begins with the action that a robot would be given."""

        def as_on_a_robot(network: Any, steps: Sequence[dict[str, Any]]) -> Any:
            return lambda: actions_in(network.select_action(steps[-1]))[:, None]

        problem = "its chunk does not begin with the action that select_action gives"
        try:
            first = self.run([example], [None], as_on_a_robot).actions[0, 0]
        except Exception as error:
            raise self._unusable(one_line(error)) from error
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
    lists = (getattr(config, f"{kind}observation_delta_indices", None) or () for kind in ("", "image_", "state_"))
    return max([config.n_obs_steps, *(1 - offset for offsets in lists for offset in offsets)])
