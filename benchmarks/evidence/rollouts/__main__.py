"""Train the policies, roll them out, and count the right answers. It goes on where it was stopped.

The limits were chosen on rollouts of seed 0. These are of seed 1, in other scenes, with other statistics.
Each answer about the checkpoint is of three rollouts, which is about 13 seconds of the robot's time.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

from benchmarks.evidence.rollouts import deployment, training, world
from probes.checks.rollouts import Rollouts
from probes.checks.rollouts.course import Course
from probes.checks.rollouts.demonstrations import moments_of
from probes.data.formats import open_dataset
from probes.policies.held_out import Subset
from probes.session import Session, StudyOptions

SEED, OTHER_SEED = 1, 0
_EACH = 3  # rollouts an answer
_ENSEMBLING = ("--policy.temporal_ensemble_coeff=0.01", "--policy.n_action_steps=1")
_QUEUED = ("--inference.type=rtc", "--inference.rtc.enabled=false", "--inference.queue_threshold=4")


@dataclass(frozen=True)
class Trial:
    """A folder of rollouts, and what is true of it."""

    name: str
    truth: str  # "own", or the mistake
    answers: int
    options: tuple[str, ...] = ()
    copy: Callable[[Path, Path], Path] | None = None  # makes the checkpoint that the robot runs
    cause: str = ""
    about: tuple[str, ...] = ()
    displaced: str = ""


def trials(kind: str) -> Iterator[Trial]:
    yield Trial("own", "own", 4)
    for thing in world.SEEN_BY:
        yield Trial(thing, "own", 2, (f"--robot.displaced={thing}",), displaced=thing)
    if kind == "act":
        yield Trial("ensembled", "own", 1, _ENSEMBLING)
        yield Trial("queued", "own", 1, _QUEUED)
    # LeRobot's ACT gives all its cameras one backbone and the same positions, so one pair shows what all do.
    for pair in list(combinations(world.CAMERAS, 2))[: 1 if kind == "act" else None]:
        yield Trial("_".join(pair), "exchanged", 1, (deployment.exchanging(*pair),), None, "images_mixed_up", pair)
    yield Trial("bgr", "bgr", 3, copy=deployment.in_bgr, cause="images_mixed_up", about=world.CAMERAS)
    for place, columns in enumerate([("observation.state", "action"), ("action",), ("observation.state",)]):
        statistics = world.statistics_elsewhere(f"{kind} {place}")
        copy = partial(deployment.with_statistics, statistics={column: statistics[column] for column in columns})
        yield Trial(f"statistics_{place}", "statistics", 1, copy=copy, cause="other_statistics")


def rolled_out(folder: Path, kind: str, trial: Trial) -> Path:
    root = folder / "held_out" / f"rollout_{kind}_{trial.name}_held_out"
    if not root.exists():
        checkpoint = training.checkpoint_of(folder, kind, SEED)
        if trial.copy:
            checkpoint = trial.copy(checkpoint, root.with_name(f"{kind}_{trial.name}"))
        deployment.roll_out(checkpoint, root, _EACH * trial.answers, trial.options)
    return root


def rollouts_of(root: Path, session: Session, kept: range) -> Rollouts:
    (predictor,) = session.predictors.values()
    whole = open_dataset(str(root))
    dataset = Subset(whole, frozenset(str(episode) for episode in range(whole.total) if episode not in kept))
    trained = session.training(predictor.source) or session.recordings
    return Rollouts(dataset, trained, predictor, session.template.generic, session.cache)


def answer(rollouts: Rollouts, trial: Trial) -> dict[str, Any]:
    verdict = rollouts.ran_this_checkpoint()
    causes = [(finding.cause, finding.about) for finding in verdict.findings]
    found = {"outcome": verdict.outcome, "ratio": str(rollouts.ratio), "causes": causes, "cameras": []}
    found["is_named"] = causes == [(trial.cause, list(trial.about))]
    if trial.truth == "bgr":
        found["is_named"] = found["is_named"] and "BGR" in verdict.detail
    cameras = []
    for episode in rollouts.episodes if trial.displaced else ():
        rollouts.stays_near(episode)
        departure, right = rollouts.departures.get(episode), world.SEEN_BY[trial.displaced]
        carrier = "none" if not departure or departure.carrier is None else str(departure.carrier == right)
        cameras.append({"is_outside": bool(departure and departure.outside == [right]), "carrier": carrier})
    return found | {"cameras": cameras}


def demonstrations_that_leave(folder: Path, session: Session) -> str:
    """Of those that training held out, which are as like the rest as can be."""
    rollouts = rollouts_of(folder / "tabletop", session, range(training.EPISODES * 4 // 5, training.EPISODES))
    known, left = rollouts.demonstrations, 0
    assert known is not None
    for episode in rollouts.episodes.values():
        moments = moments_of(episode, known.stride, session.cache, session.recordings.dataset.fingerprint)
        left += Course.of(episode, moments, known, rollouts.limits).leaves is not None
    return f"{left} of {len(rollouts.episodes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default="build/bench/rollouts")
    folder = parser.parse_args().folder.resolve()
    (folder / "held_out").mkdir(parents=True, exist_ok=True)
    training.prepare(folder, [OTHER_SEED, SEED])
    counts: Counter[str] = Counter()
    for kind in ("act", "diffusion"):
        own, other = (
            Session(StudyOptions(policies=(str(folder / f"{kind}-{seed}"),), cache=folder / "cache"))
            for seed in (SEED, OTHER_SEED)
        )
        judged = [(trial, trial, own) for trial in trials(kind)]
        judged.append((judged[0][0], Trial("other_seed", "other seed", 3, cause="other_policy"), other))
        for made, trial, session in judged:
            root = rolled_out(folder, kind, made)
            for place in range(trial.answers):
                found = answer(rollouts_of(root, session, range(_EACH * place, _EACH * (place + 1))), trial)
                print(f"answer: {kind} {trial.name} {place} {json.dumps(found)}", flush=True)
                counts[f"{kind}, {trial.truth}: {found['outcome']}{', named' if found['is_named'] else ''}"] += 1
                for camera in found["cameras"]:
                    counts[f"{kind}, displaced: the right camera alone is outside: {camera['is_outside']}"] += 1
                    counts[f"{kind}, displaced: the swap names the right camera: {camera['carrier']}"] += 1
    for line, count in sorted(counts.items()):
        print(f"count: {line}: {count}")
    print(f"count: held-out demonstrations that are said to leave: {demonstrations_that_leave(folder, own)}")


if __name__ == "__main__":
    main()
