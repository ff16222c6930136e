"""The success that each dose of tolerance_proof.toml costs a checkpoint of the bench, in closed loop."""

import json
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.evidence.bench.runs import BUILT, Run, runs_of, scores_of
from benchmarks.evidence.bench.trials import successes
from probes import open_study
from probes.analysis.study import Study
from probes.conditions.disturbed import Offset, disturbed_input

PLAN = tomllib.loads(Path(__file__).with_name("tolerance_proof.toml").read_text())
KEPT = BUILT / "tolerance"


class Kept(dict[str, Any]):
    """Measurements, and their file."""

    def __init__(self, file: Path) -> None:
        super().__init__(json.loads(file.read_text()) if file.exists() else {"format": 1})
        file.parent.mkdir(parents=True, exist_ok=True)
        self._file = file

    def made(self, key: str, make: Callable[[], Any]) -> Any:
        """The measurement of this key, made now unless it is kept."""
        if key not in self:
            self[key] = make()
            (whole := self._file.with_suffix(".new")).write_text(json.dumps(self))
            whole.replace(self._file)
        return self[key]


def disturbed_checkpoints(simulator: str, split: str) -> list[tuple[Run, int]]:
    """Each as its run and step."""
    scores, found = scores_of(simulator), []
    for run in runs_of(simulator):
        if run.split == split:
            steps = [step for step in run.checkpoints if scores[run.name, step].mean >= PLAN["least_score"]]
            found += [(run, step) for step in steps[-1:]]
    places = np.linspace(0, len(found) - 1, min(len(found), PLAN["most_runs"])).round()
    return [found[int(place)] for place in places]


def study_of(run: Run, step: int, episodes: int = 40) -> Study:
    """A checkpoint's study on the first of its held-out episodes."""
    with TemporaryDirectory() as folder:
        registration = Path(folder, "preregistration.toml")
        registration.write_text(f"format = 1\ndata.episode_ids = {json.dumps(run.held_out[:episodes])}")
        return open_study(run.checkpoints[step], run.dataset, registration=registration)


def ladders(study: Study, simulator: str) -> dict[str, list[float]]:
    """The doses of each line. The design may name a dimension by its number."""
    names = {f"state.{index}": f"state.{each.name}" for index, each in enumerate(study.sample.robot.dimensions)}
    return {names.get(name, name): doses for name, doses in PLAN[simulator]["doses"].items()}


def losses(run: Run, step: int, study: Study) -> dict[tuple[str, float], float]:
    """The points lost, by line and dose."""
    plan, kept = PLAN[run.simulator], Kept(KEPT / f"{run.simulator}_{run.name}_{step}.json")
    simulator = None if run.simulator == "pusht" else _simulator(run)

    def score(name: str, dose: float) -> float:
        def trials() -> list[float]:
            policy, robot = study.predictor.policy, study.sample.robot
            if simulator is not None:
                return list(map(float, successes(policy, simulator, robot, plan["trials"], name, dose)))
            return _pushed(study, plan["trials"], name, dose)

        return 100 * float(np.mean(kept.made(f"{name} {dose}", trials)))

    usual, found = score("", 0), {}
    if "blinded" in plan:
        print(f"{run.simulator} {run.name} {step}: {usual:.0f}, and {score(plan['blinded'] + '.cover', 1):.0f} blinded")
    for name, doses in ladders(study, run.simulator).items():
        for dose in doses:
            found[name, dose] = round(usual - score(name, dose), 6)
    if simulator is not None:
        simulator.close()
    return found


def _simulator(run: Run) -> Any:
    return import_module(f"benchmarks.evidence.bench.{run.simulator}").simulator()


def _pushed(study: Study, trials: int, name: str, dose: float) -> list[float]:
    """PushT's outcomes. Every other trial has the offset in the other direction."""
    from benchmarks.evidence.bench.pusht_trials import outcomes

    offsets = np.zeros((trials, 1, 5))
    if name:
        offset = disturbed_input(name, study.sample.robot)
        assert isinstance(offset, Offset)
        offsets[:, 0, offset.dimension] = dose * (-1) ** np.arange(trials)
    return outcomes(Recalibrated(study.predictor.policy, offsets), trials).tolist()  # type: ignore[arg-type]


@dataclass(frozen=True)
class Recalibrated:
    """A PushT policy whose hand reads off by `offsets`, (trials, 1, 5), and so goes to targets that are off too."""

    policy: Any
    offsets: np.ndarray

    def __getattr__(self, name: str) -> Any:
        return getattr(self.policy, name)

    def chunks(self, states: np.ndarray, noise: np.ndarray | None) -> np.ndarray:
        return self.policy.chunks(states + self.offsets, noise) - self.offsets[..., :2]
