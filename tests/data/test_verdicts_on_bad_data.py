"""A glitch, a copy or a pause before the takes changes no verdict."""

import json

import arm
import lerobot_files
import numpy as np
import pytest
from command import Command
from gating import baseline_of, gated, swept
from studies import Studies

from benchmarks.faults import fault


def write(folder, episodes):
    return lerobot_files.write_columns(folder, episodes, "v3.0", fps=30, names={"action": arm.NAMES})


def test_a_glitch_and_copies_are_named_and_let_no_negated_joint_through(tmp_path):
    episodes = [arm.columns(index) for index in (0, 1, 2, 3, 4, 5, 1, 1)]
    episodes[2]["action"] = episodes[2]["action"].copy()
    episodes[2]["action"][50:70, arm.ELBOW] = 4095
    probes = Command(tmp_path, write(tmp_path / "data", episodes), "arm:policy")
    named = ["Episode 2 has a glitch: elbow.pos reads 4095 at 20 steps", "Episodes 6, 7 are copies of episode 1"]
    baseline = probes.run("-m", "gate", "--record")
    assert baseline.status == 0, baseline.output
    for text in (probes("inspect", probes.dataset).output, " ".join(baseline.results["data"]["notes"])):
        assert [words in text for words in named] == [True, True]
    negated = probes.run("-m", "gate", "--baseline", baseline.folder, fault=fault("negated", dims=[arm.ELBOW]))
    assert (negated.status, negated.verdicts["gate.error_elbow.pos"]) == (1, "fail"), negated.output
    assert probes("report", negated.folder).status == 0  # so no NaN got into what is stored

    blunted = baseline.results
    del blunted["data"]["findings"]  # as before glitches were told
    (baseline.folder / "results.json").write_text(json.dumps(blunted))
    assert probes.run("-m", "gate", "--baseline", baseline.folder).is_one_message("episodes 2", "Record it again")


class NeverStarts(arm.Policy):
    """As if trained on the pauses: at the pose of rest it stays."""

    def infer(self, obs, *, noise=None):
        episode, step = map(int, obs[arm.STATE][-2:])
        actions = super().infer(obs, noise=noise)["actions"]
        if step == 0:
            actions = actions - arm.recorded(episode)[:30] + arm.recorded(episode)[0]
        return {"actions": actions}


def after_a_pause(index):
    """A take after 2 to 4 s of stillness with a sensor's noise. The state's step is the take's, so 0 throughout."""
    random, take = np.random.RandomState(index), arm.columns(index)
    steps = np.concatenate([np.zeros(random.randint(60, 121), int), np.arange(arm.LENGTH)])
    episode = {name: values if name == "task" else values[steps] for name, values in take.items()}
    for name in ("action", arm.STATE):
        episode[name][:, :5] += random.normal(scale=0.03, size=(len(steps), 5)).astype(np.float32)
    return episode


@pytest.fixture(scope="module", params=[after_a_pause, arm.columns])
def studies(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    make = Studies(None, write(folder / "data", [request.param(index) for index in range(6)]), folder)
    return {
        "never_starts": make((), episodes=6, name="never_starts", policy=NeverStarts()),
        "starts": make((), episodes=6, name="starts", policy=arm.Policy(seed=1)),  # as if trained on trimmed takes
    }


def test_with_or_without_pauses_the_gate_blocks_the_policy_that_never_starts_and_not_its_repair(studies):
    assert gated(studies["starts"], baseline_of(studies["never_starts"])).status == 0
    assert gated(studies["never_starts"], baseline_of(studies["starts"])).status == 1


def test_with_or_without_pauses_a_sweep_prefers_the_policy_that_starts(studies):
    sweep = swept(**studies)
    assert (sweep.status, next(iter(sweep.places))) == (0, "starts")
