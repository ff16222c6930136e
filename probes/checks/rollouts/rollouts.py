"""A folder of rollouts with the policy that is said to have made them, and the verdict on each claim about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from probes.analysis.estimates import Estimate
from probes.analysis.findings import Cause, Finding
from probes.analysis.rules import Verdict, decide, finds_nothing
from probes.checks.rollouts.causes import OTHER_POLICY, cause_of
from probes.checks.rollouts.course import Course, Swaps, label_of, stored_name
from probes.checks.rollouts.demonstrations import Demonstrations, moments_of, read_demonstrations
from probes.checks.rollouts.episodes import Recorded, Replayer, read_rollouts
from probes.checks.rollouts.limits import Limits
from probes.checks.rollouts.replay import ENOUGH, Replay, Replaying, Setup, ratio_of, replayed
from probes.data.episodes import Dataset
from probes.data.recordings import Recordings
from probes.predictions.predictor import Predictor
from probes.registration.schema import Registration
from probes.support.cache import Cache
from probes.support.errors import LacksDataError, NotApplicableError
from probes.support.progress import progress
from probes.support.text import joined, number, some_of

LEFT = Cause(
    "left_the_demonstrations",
    "Look at that moment's frames. If it is to be expected, record demonstrations of it.",
)

_LEAST_SECONDS = 1  # for which the policy must drive


@dataclass(frozen=True)
class Departure:
    """The moment at which a rollout left the demonstrations."""

    moment: int
    outside: list[str]  # the inputs that are outside training's range; none if only their combination is new
    carrier: str | None
    swaps: Swaps | None  # None unless the robot may have run this policy


class Rollouts:
    """Making one reads the recording's numbers. The policy is loaded when a prediction is first missing."""

    def __init__(
        self, dataset: Dataset, training: Recordings, predictor: Predictor, registration: Registration, cache: Cache
    ) -> None:
        """`training` has the episodes that the policy was trained on."""
        self.limits, self.robot = Limits.of(registration), training.robot
        self._dataset, self._training, self._cache = dataset, training, cache
        self._replayer = Replayer(predictor, registration.study)
        self._executed = registration.robot.executed or predictor.source.executed
        self._replayings: dict[str, Replaying] = {}
        self.courses: dict[str, Course] = {}  # of those that were followed so far, by id
        self.departures: dict[str, Departure] = {}
        self._left_out: list[str] = []
        try:
            recorded = read_rollouts(dataset, training, cache)
        except LacksDataError as error:
            recorded = []
            self._left_out.append(f"No rollout can be shown to the policy: {error}.")
        least = max(_LEAST_SECONDS * self.robot.window, 2)
        self.episodes = {rollout.id: rollout for rollout in recorded if len(rollout.steps) >= least}
        if short := [rollout.id for rollout in recorded if rollout.id not in self.episodes]:
            self._left_out.append(f"In {_named(short)} the policy never drives for a second with finite numbers.")

    def all_were_compared(self) -> Verdict:
        reasons = list(self._left_out)
        if self.episodes and self.demonstrations is None:
            reasons.append(
                f"It takes {self.limits.least_demonstrations} demonstrations to tell where a rollout left them."
            )
        for rollout in self.episodes.values():
            if (left := len(rollout.actions) - len(rollout.steps)) and not rollout.has_interventions:
                reasons.append(f"{left} steps of rollout {rollout.id} are cut off by numbers that are not finite.")
            elif left:
                reasons.append(f"Of rollout {rollout.id}, only the longest stretch without an intervention was taken.")
        return decide(passes=not reasons, fails=False, detail=" ".join(reasons))

    @cached_property
    def replays(self) -> dict[str, Replay]:
        """By id. If the first few are not the policy's, the rest are left out."""
        with progress("Replaying the rollouts", len(self.episodes)) as advance:
            for episode in self.episodes:
                self._replaying(episode).as_configured(Setup())
                advance(1)
        with progress("Finding how the chunks were run", 1) as advance:
            replays = replayed(list(map(self._replaying, self.episodes)), Setup(), self.limits.pass_below)
            advance(1)
        return {replay.episode: replay for replay in replays}

    @cached_property
    def ratio(self) -> Estimate:
        """Of all the replayed rollouts together."""
        if not self.episodes:
            raise NotApplicableError("there is no rollout to replay")
        return ratio_of(list(self.replays.values()))

    def ran_this_checkpoint(self) -> Verdict:
        """A pass if the recorded actions are the policy's, and no usual mistake explains them better."""
        return self._identity

    @cached_property
    def _identity(self) -> Verdict:
        ratio, replays = self.ratio, list(self.replays.values())
        differing = self._differing(replays)
        if differing or ratio.above(self.limits.fail_above):
            differing = [replay for replay in replays if replay.ratio.value > self.limits.fail_above]
        suspects = sorted(differing or replays, key=lambda replay: -replay.ratio.value)[:ENOUGH]
        with progress("Trying the usual mistakes", 1) as advance:
            cause = cause_of([self._replaying(each.episode) for each in suspects], suspects, self.limits)
            advance(1)
        if cause or differing:
            finding = cause or self._unexplained(differing)
            return Verdict("fail", (ratio,), str(finding), (finding,))  # one rollout is enough, whatever the interval
        if not any(self._moves(episode) for episode in self.replays):
            detail = "The recorded actions hardly change, so any policy that stands still would fit them"
            return decide(ratio, passes=False, fails=False, detail=detail)
        if self._is_near(ratio):
            return decide(ratio, passes=True, fails=False)
        detail = (
            "Its distance from the recorded actions is too uncertain. More rollouts, or longer ones, would settle it"
        )
        return decide(ratio, passes=False, fails=False, detail=detail)

    def _is_near(self, ratio: Estimate) -> bool:
        """A sampling policy's interval is wide, so it need only rule out a distance like another checkpoint's."""
        return ratio.value < self.limits.pass_below and ratio.below(self.limits.ruled_out)

    def _differing(self, replays: Sequence[Replay]) -> list[Replay]:
        return [replay for replay in replays if replay.ratio.above(self.limits.fail_above)]

    def _unexplained(self, differing: Sequence[Replay]) -> Finding:
        episodes = [replay.episode for replay in differing]
        what = (
            f"In {_named(episodes)} the recorded actions are {number(ratio_of(differing).value, 2)} floors from this "
            "checkpoint's. No way of running its chunks fits them, and none of the usual mistakes."
        )
        return OTHER_POLICY.found(what, episodes=episodes)

    def _moves(self, episode: str) -> bool:
        """Whether its actions vary by more than the limit, without which a match shows nothing."""
        rollout = self.episodes[episode]
        actions = rollout.actions[rollout.steps.start : rollout.steps.stop]
        spread = (self.robot.difference(actions, actions[0]) / self.robot.scales)[:, self.robot.moving].var(axis=0)
        return bool(np.sqrt(spread.mean()) > self._replaying(episode).floor)

    def _replaying(self, episode: str) -> Replaying:
        if episode not in self._replayings:
            rollout = self.episodes[episode]
            self._replayings[episode] = Replaying(rollout, self._replayer, self._executed, self.limits.least_floor)
        return self._replayings[episode]

    @cached_property
    def demonstrations(self) -> Demonstrations | None:
        """None if there are too few."""
        return read_demonstrations(self._training, self.limits.least_demonstrations, self._cache)

    def stays_near(self, episode: str) -> Verdict:
        """A pass if this rollout never leaves the demonstrations. That is no success, and leaving is no failure."""
        if self.demonstrations is None:
            raise NotApplicableError("there are too few demonstrations")
        rollout = self.episodes[episode]
        moments = moments_of(rollout, self.demonstrations.stride, self._cache, self._dataset.fingerprint)
        course = Course.of(rollout, moments, self.demonstrations, self.limits)
        if len(course.steps) < 2:
            return decide(passes=False, fails=False, detail=f"Rollout {episode} is too short to be followed")
        findings = []
        if (moment := course.leaves) is not None:
            carrier, swaps = None, None
            if self._may_be_the_policys(episode):
                with progress(f"Swapping the inputs of rollout {episode}", 1) as advance:
                    carrier, swaps = course.carried(moment, self._replaying(episode), self.limits.least_effect)
                    advance(1)
            self.departures[episode] = Departure(moment, course.outside(moment), carrier, swaps)
            findings.append(_left(rollout, course, self.departures[episode]))
        self.courses[episode] = course
        return finds_nothing(findings)

    def _may_be_the_policys(self, episode: str) -> bool:
        """If not, what this policy makes of its inputs does not say what the robot made of them."""
        if self._identity.outcome != "fail":
            return True
        replay, (finding,) = self.replays.get(episode), self._identity.findings
        return bool(replay and finding.cause == OTHER_POLICY.name and self._is_near(replay.ratio))


def _named(episodes: Sequence[str]) -> str:
    return f"rollout {episodes[0]}" if len(episodes) == 1 else f"rollouts {some_of(episodes)}"


def _left(rollout: Recorded, course: Course, departure: Departure) -> Finding:
    def time(step: int) -> str:
        return f"{step / rollout.robot.rate:.1f} s"

    when = f"leaves at {time(course.steps[departure.moment])}"
    if departure.moment == 0:
        when = "is outside from the start"
    seen = "no input is new, but they do not go together as in training"
    if departure.outside:
        verb = "shows" if len(departure.outside) == 1 else "show"
        seen = f"{joined([label_of(name) for name in departure.outside])} {verb} what no demonstration did"
    what, about = f"Rollout {rollout.id} {when}: {seen}.", list(departure.outside)
    if departure.swaps and departure.carrier is not None:
        what += f" At {time(departure.swaps.step)}, {label_of(departure.carrier)} carries the policy away."
        about.insert(0, departure.carrier)
    elif departure.swaps:
        what += " No single input was seen to carry the policy away."
    return LEFT.found(what, dict.fromkeys(map(stored_name, about)), [rollout.id])
