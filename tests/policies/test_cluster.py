"""`--ray`, on a real cluster of two workers; and its waiting, on a pretended one."""

import json
import subprocess
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from probes.policies.remote import placement
from probes.support.errors import SetupError

BUSY = """
import ray, sys, time
from probes.policies.remote import placement

ray.init(sys.argv[1], logging_level="ERROR")
holder = ray.remote(num_gpus=1, num_cpus=0)(type("Holder", (), {})).remote()
while ray.available_resources().get("GPU") != 1:
    time.sleep(0.1)
for _ in range(100):  # the first report takes some seconds
    try:
        types, launching = placement._reported(ray)
        break
    except (TypeError, KeyError):
        time.sleep(0.2)
print(bool(types), launching, placement.autoscaler(ray).present, flush=True)
sys.stdin.read()
"""

MORTAL = """
import os, signal, constructed

class Mortal(constructed.Policy):
    calls = 0

    def infer(self, obs, *, noise=None):
        self.calls += 1
        if self.calls == 101:
            try:
                os.close(os.open({grave!r}, os.O_CREAT | os.O_EXCL if {only_one} else os.O_CREAT))
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return super().infer(obs, noise=noise)

Mortal.fingerprint = "1"
"""

FALLS_BACK = """
import constructed

class FallsBack(constructed.Policy):
    engine = "staged"

    def infer_batch(self, observations, noise):
        self.engine = "batched"
        return [[self.infer(o, noise=n)["actions"] for n in row] for o, row in zip(observations, noise)]
"""


@pytest.mark.slow
def test_a_lost_workers_batch_is_done_again_and_losing_all_is_one_message(probes, ray_address):
    def run(only_one):
        (probes.folder / "mine.py").write_text(MORTAL.format(grave=str(probes.folder / "grave"), only_one=only_one))
        cache = f"--prediction-cache=cache{only_one}"
        return probes.run("-m", "h1 or h2", "--policy", "mine:Mortal", "--ray", ray_address, cache)

    survived = run(only_one=True)
    assert survived.status == 0, survived.output
    assert probes.count("load") == 2
    assert "A Ray worker was lost" in survived.output
    assert "2 Ray workers" in survived.results["policies"][0]["engine"]
    assert survived.figures == probes.run("-m", "h1 or h2").figures
    assert run(only_one=False).is_one_message("Every Ray worker was lost")


@pytest.mark.slow
def test_free_gpus_are_used_at_once_while_others_are_busy_and_a_workers_fallback_is_reported(probes, ray_address):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", BUSY, ray_address], env=probes.environment, **pipes) as other:
        assert other.stdout.readline().split() == ["True", "False", "False"]  # Ray's own report shows no autoscaler
        (probes.folder / "mine.py").write_text(FALLS_BACK)
        run = probes.run("-m", "open_loop", "--episodes", 2, "--policy", "mine:FallsBack", "--ray", ray_address)
    assert "Using 1 of the Ray cluster's 2 GPUs" in run.output
    assert run.results["policies"][0]["engine"] == "batched, on 1 Ray workers"
    assert run.output.count("A Ray worker cannot run staged") == 1


class Pretended:
    """Ray, with no GPU free. Each wait finds the next number of workers started."""

    def __init__(self, capsys, gpus, started):
        self.capsys, self.started, self.said, self.killed = capsys, iter(started), [], []
        self.cluster_resources, self.available_resources = lambda: {"GPU": gpus}, lambda: {"CPU": 1}
        self.nodes, self.kill = lambda: [{"Alive": True, "Resources": {"CPU": 1}}], self.killed.append

    def remote(self, num_gpus, **_):
        return lambda _: SimpleNamespace(remote=lambda: mock.Mock(gpus=num_gpus))

    def wait(self, calls, **_):
        self.said.append(self.capsys.readouterr().err)
        count = next(self.started)
        return calls[:count], calls[count:]


def test_waiting_for_busy_gpus_is_said_first_and_ends_with_the_first_that_is_free(capsys):
    ray = Pretended(capsys, gpus=3, started=[1, 1])
    assert (len(placement.start_workers(ray, object)), len(ray.killed)) == (1, 2)
    assert "All 3 of the Ray cluster's GPUs are busy" in ray.said[0]
    with pytest.raises(SetupError, match="no free GPU in 600 s"):
        placement.start_workers(Pretended(capsys, gpus=3, started=[0]), object)


@pytest.mark.parametrize(
    ("head", "pending", "started", "gpus", "words"),
    [
        ("head", {"a100": 1}, [0, 1, 1], 1, "no GPU yet"),
        ("head", {}, [0, 1, 1], 0, "began to add no GPU"),
        ("node_5f", {}, [1, 1], 0, "runs on its CPUs"),
    ],
)
def test_an_autoscaler_is_asked_for_a_gpu(capsys, monkeypatch, head, pending, started, gpus, words):
    pytest.importorskip("ray")
    report = {"active_nodes": {head: 1}, "pending_launches": pending, "pending_nodes": []}
    monkeypatch.setattr("ray.autoscaler.v2.utils.is_autoscaler_v2", lambda: False)
    monkeypatch.setattr(
        "ray.experimental.internal_kv._internal_kv_get", lambda _: json.dumps({"autoscaler_report": report})
    )
    ray = Pretended(capsys, gpus=0, started=started)
    assert [worker.gpus for worker in placement.start_workers(ray, object)] == [gpus]
    assert words in "".join(ray.said)
