"""How many workers a Ray cluster has room for, and where."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from probes.support.errors import SetupError
from probes.support.progress import say

START_SECONDS = 600  # for the first worker
OTHERS_SECONDS = 30  # for the rest, once one has started
SCALING_SECONDS = 60  # for an autoscaler to begin to add a machine


@dataclass(frozen=True)
class Autoscaler:
    present: bool = False
    launching: bool = False


def start_workers(ray: Any, worker: type) -> list[Any]:
    """One on each free GPU, or on each machine of a cluster that neither has a GPU nor adds one."""
    gpus, free = _gpus(ray), int(ray.available_resources().get("GPU", 0))
    if free:
        if free < gpus:
            say(f"Using {free} of the Ray cluster's {gpus} GPUs: the others are busy")
        return _started(ray, _asked(ray, worker, free, on_gpu=True), "free GPU")
    if gpus:
        say(f"All {gpus} of the Ray cluster's GPUs are busy. Waiting up to {START_SECONDS} s for one")
        return _started(ray, _asked(ray, worker, gpus, on_gpu=True), "free GPU")
    if autoscaler(ray).present:
        say(f"The Ray cluster has no GPU yet. Waiting up to {START_SECONDS} s for its autoscaler to add one")
        calls = _asked(ray, worker, 1, on_gpu=True)
        if ray.wait(list(calls), timeout=SCALING_SECONDS)[0] or autoscaler(ray).launching or _gpus(ray):
            return _started(ray, calls, "GPU")
        ray.kill(*calls.values())
        say(f"The autoscaler began to add no GPU in {SCALING_SECONDS} s")
    machines = max(1, sum(node["Alive"] and "CPU" in node["Resources"] for node in ray.nodes()))
    say("The Ray cluster has no GPU, so the policy runs on its CPUs")
    if ray.available_resources().get("CPU", 0) < 1:
        say(f"None of them is free. Waiting up to {START_SECONDS} s for one")
    return _started(ray, _asked(ray, worker, machines, on_gpu=False), "free CPU")


def _gpus(ray: Any) -> int:
    return int(ray.cluster_resources().get("GPU", 0))


def _asked(ray: Any, worker: type, count: int, *, on_gpu: bool) -> dict[Any, Any]:
    """Each worker, under a call that returns once it has started."""
    remote = ray.remote(num_cpus=int(not on_gpu), num_gpus=int(on_gpu), scheduling_strategy="SPREAD")(worker)
    return {each.ready.remote(): each for each in (remote.remote() for _ in range(count))}


def _started(ray: Any, calls: dict[Any, Any], wanted: str) -> list[Any]:
    if not ray.wait(list(calls), timeout=START_SECONDS)[0]:
        raise SetupError(
            f"The Ray cluster had no {wanted} in {START_SECONDS} s. `ray status` shows what it is doing. "
            "Run again when it has room, or without --ray."
        )
    started, waiting = ray.wait(list(calls), num_returns=len(calls), timeout=OTHERS_SECONDS)
    for call in waiting:
        ray.kill(calls[call])  # or it would later take a GPU, and hold it idle
    if waiting:
        say(f"Going on with the {len(started)} of {len(calls)} Ray workers that found room")
    return [calls[call] for call in started]


def autoscaler(ray: Any) -> Autoscaler:
    """From what `ray status` reads. A machine that was started by hand has the type node_<id>."""
    with suppress(Exception):  # Ray has no public way to ask, and a cluster need not report at all
        types, launching = _reported(ray)
        return Autoscaler(any(not name.startswith("node_") for name in types), launching)
    return Autoscaler()


def _reported(ray: Any) -> tuple[list[str], bool]:
    from ray.autoscaler.v2 import sdk, utils
    from ray.experimental import internal_kv

    if utils.is_autoscaler_v2():
        status = sdk.get_cluster_status(ray.get_runtime_context().gcs_address)
        types = [node.ray_node_type_name for node in (*status.active_nodes, *status.idle_nodes)]
        return types, bool(status.pending_launches or status.pending_nodes)
    report = json.loads(internal_kv._internal_kv_get("__autoscaling_status"))["autoscaler_report"]
    return list(report["active_nodes"]), bool(report["pending_launches"] or report["pending_nodes"])
