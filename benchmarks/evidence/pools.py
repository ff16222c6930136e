"""Episodes that trials draw from, and a policy's predictions on all of them, made once in this process.

A pool has every state that a gate on any number of its episodes would ask about.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from benchmarks.evidence.gate_faults import gate_faults
from benchmarks.faults import Body, Call, Fault, Observation
from probes.analysis.blocks import Columns
from probes.analysis.distances import standing_still
from probes.analysis.measures import columns_of
from probes.data.inputs import Frame
from probes.data.sample import Sample
from probes.data.states import COURSE, State
from probes.predictions.chunks import Chunks
from probes.predictions.requests import NEXT, WHOLE_COURSE, Request, requests_for
from probes.registration.schema import Case, Registration

NOT_FINITE = "not_finite"  # a column of the pool's own, for the precondition

Sets = dict[str, Chunks]
Make = Callable[["Pool", int, bool], Any]  # a policy, from the pool, a seed and whether its adapter is lost


class Question(NamedTuple):
    """One input, decoded, with all of its draws."""

    index: int  # of its state in the sample
    call: Call  # with no policy yet


@dataclass(frozen=True)
class Pool:
    sample: Sample
    registration: Registration
    make: Make

    @cached_property
    def rules(self) -> list[Case]:
        return list(self.registration.claims["gate"].values())

    @cached_property
    def following(self) -> dict[int, State]:
        """For each state of the course, the one at which the robot asks for its next chunk."""
        sample, steps = self.sample, self.sample.robot.executed
        course = []
        for index, state in enumerate(sample.states):
            if state.phase == COURSE and state.step + steps < state.episode.steps:
                course.append(index)
        (later,) = sample.only(course).shifted([steps])
        return dict(zip(course, later.states, strict=True))

    @cached_property
    def questions(self) -> dict[str, list[Question]]:
        """The sets of predictions that the gate's rules read."""
        sample, robot, design = self.sample, self.sample.robot, self.registration.study
        names = self.registration.needs(*self.rules) | {"unchanged", WHOLE_COURSE}
        requests = {name: requests_for(name, sample, design) for name in sorted(names)}
        requests[f"{NEXT}{robot.executed}"] = {
            index: Request(state.inputs, state, design) for index, state in self.following.items()
        }
        ranges = np.array([(each.low, each.high, each.mean) for each in robot.dimensions]).T
        body = Body(*ranges, robot.scales, tuple(camera.key for camera in robot.cameras))
        frames: dict[Frame, Frame] = {}
        noises: dict[State, np.ndarray] = {}

        def call_for(request: Request) -> Call:
            state, cameras = request.state, {}
            for name, frame in request.inputs.cameras.items():
                if frame not in frames:
                    frames[frame] = _decoded(frame)
                cameras[name] = frames[frame]
            if state not in noises:
                noises[state] = np.array(request.noise((robot.window, 32)))
            inputs = request.inputs.replace(cameras=cameras)
            numbers = np.array(inputs.state)
            still = robot.standing_still(numbers, standing_still([state], robot)[0])
            known = {"step": state.step, "length": state.episode.steps}
            return Call(None, inputs.observation(), noises[state], body, numbers, still, **known)

        found = {}
        for name, asked in requests.items():
            if asked:
                found[name] = [Question(index, call_for(request)) for index, request in asked.items()]
        return found

    def predict(self, policy: Any, fault: Fault | None = None, healthy: Sets | None = None) -> Sets:
        """The policy's chunks, with the fault. An input that the fault leaves alone is looked up in `healthy`."""
        found = {}
        for name, questions in self.questions.items():
            known = healthy[name].actions if healthy else [None] * len(questions)
            actions = []
            for question, chunks in zip(questions, known, strict=True):
                call = _put_to(policy, question.call, chunks)
                actions.append(fault(call) if fault else call.actions)
            indices = np.array([question.index for question in questions])
            found[name] = Chunks(indices, np.array(actions, np.float32))
        return found

    def good(self, seed: int) -> Sets:
        return self.predict(self.make(self, seed, False))

    def faulty(self, seed: int, healthy: Sets) -> Iterator[tuple[str, Sets]]:
        """This seed's policy with each of the gate's faults."""
        policy = self.make(self, seed, False)
        for name, fault in gate_faults(self.sample).items():
            yield name, self.predict(policy, fault, healthy)
        yield "lost_adapter", self.predict(self.make(self, seed, True))

    def columns(self, sets: Sets) -> Columns:
        robot = self.sample.robot
        finite, is_broken = {}, np.zeros(len(self.sample.states))
        for name, chunks in sets.items():
            finite[name] = Chunks(chunks.states, np.nan_to_num(chunks.actions))
            is_broken[chunks.not_finite] = 1
        run_steps = robot.executed if robot.executed_known else robot.window
        return columns_of(self.sample, finite, robot.window, run_steps) | {NOT_FINITE: is_broken}


def _put_to(policy: Any, call: Call, known: np.ndarray | None) -> Call:
    def act(obs: Observation) -> np.ndarray:
        if obs is call.obs and known is not None:
            return known
        return policy.infer(obs, noise=call.noise)["actions"]

    return replace(call, act=act)


def _decoded(frame: Frame) -> Frame:
    pixels = frame.pixels()
    return Frame(frame.digest, lambda: pixels)
