"""Nothing is lost: not to a kill, a full disk or a damaged file."""

import errno
import random
import shutil
import signal
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import constructed
import numpy as np
import pytest
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from probes.checks.sanity import parity_gaps
from probes.support.cache import Cache
from probes.support.errors import SetupError

H1_CALLS = 408 * 4


@given(arrays(np.float32, array_shapes(max_dims=3)), st.data())
def test_an_entry_comes_back_exactly_or_not_at_all(array, data):
    with TemporaryDirectory() as folder:
        cache = Cache.at(folder)
        cache.put_array("key", array)
        assert cache.get_array("key").tobytes() == array.tobytes()
        whole = (cache.folder / "key").read_bytes()
        place = data.draw(st.integers(0, len(whole) - 1))
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]):
            (cache.folder / "key").write_bytes(damaged)
            assert cache.get_array("key") is None


def wait_for(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.005)


@pytest.mark.slow
def test_killed_at_20_random_moments_a_study_ends_as_an_unbroken_one(probes):
    unbroken = probes.run("--prediction-cache", "elsewhere", seconds=0.0002)
    calls, moments = probes.count("infer"), random.Random(0)
    shutil.rmtree(probes.folder / "cache")
    for kill in range(20):
        process = probes.start("run", *probes.study_arguments()[0], seconds=0.0002)
        if kill < 4:  # while it starts, or samples the episodes
            wait_for((probes.folder / "cache").exists, process)
            time.sleep(moments.uniform(0, 0.2))
        else:
            size = probes.log.stat().st_size + len("infer\n") * moments.randint(1, calls // 20)
            wait_for(lambda size=size: probes.log.stat().st_size > size, process)
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
    resumed = probes.run(seconds=0.0002)
    assert (resumed.results["figures"], resumed.tests) == (unbroken.results["figures"], unbroken.tests)
    assert calls <= probes.count("infer") <= calls + 20 * 4


def test_ctrl_c_stores_no_results_and_the_next_run_goes_on(probes):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children
    words, out = probes.study_arguments("-m", "h1")
    process = probes.start("run", *words, seconds=0.001)
    wait_for(lambda: probes.log.exists() and probes.log.stat().st_size > 2000, process)
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert (process.returncode, out.exists()) == (2, False)
    assert probes.run("-m", "h1", seconds=0.001).status == 0
    assert probes.count("infer") <= H1_CALLS + 4


def test_a_full_disk_is_one_message_and_loses_nothing(study_of, monkeypatch, tmp_path):
    monkeypatch.setenv("CONSTRUCTED_LOG", str(tmp_path / "log"))
    write, written = Path.write_bytes, []

    def filling(path, content):
        written.append(write(path, content if len(written) < 100 else content[:10]))
        if len(written) > 100:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(SetupError, match="No space left"):  # noqa: PT012
        patch.setattr(Path, "write_bytes", filling)
        study_of(constructed.Policy(), fingerprint="a").ratio_to_floor("camera_swap")
    assert not list(tmp_path.rglob("*.partial"))
    assert study_of(constructed.Policy(), fingerprint="a").ratio_to_floor("camera_swap").value == pytest.approx(
        0.15, 0.02
    )
    assert (tmp_path / "log").read_text().count("infer") == H1_CALLS + 4


def test_a_miss_outside_a_turn_keeps_no_other_run_waiting(study_of, tmp_path):
    study = study_of(constructed.Policy(), fingerprint="mine")
    assert study.predictor.traits.engine == "infer"
    store = Cache.at(tmp_path / "cache") / "predictions" / "mine"
    with FileLock(store.folder.with_suffix(".lock"), timeout=0):
        assert store.get("about")


def test_damaged_predictions_and_frames_are_made_again(probes):
    shutil.rmtree(probes.folder / "cache")
    before = probes.run("-m", "h1")
    probes.count("infer")
    for kind, count in (("predictions", 3), ("states", 1)):
        for path in sorted((probes.folder / "cache" / "v1" / kind).glob("*/" + "?" * 64))[:count]:
            path.write_bytes(path.read_bytes()[:-5])
    assert probes.run("-m", "h1").results["figures"] == before.results["figures"]
    assert probes.count("infer") == 3 * 4


def test_probes_cache_shows_and_clears_only_what_is_ours(probes):
    shutil.rmtree(probes.folder / "cache")
    probes.run("-m", "h1", "--episodes", 2)
    (probes.folder / "cache" / "v1" / "mine.txt").write_text("keep")
    assert "constructed:policy" in probes("cache").output
    probes("cache", "clear", "predictions")
    assert "constructed:policy" not in probes("cache").output
    assert list((probes.folder / "cache").glob("v1/states/*"))
    probes("cache", "clear")
    assert [path.name for path in (probes.folder / "cache").rglob("*") if path.is_file()] == ["mine.txt"]


class Batched(constructed.Policy):
    concurrency = 3

    def infer_batch(self, observations, noise):
        lost = {"prompt": ""} if self.is_set.get("drops_prompt") else {}
        return [
            [self.infer(o | lost, noise=n)["actions"] for n in draws]
            for o, draws in zip(observations, noise, strict=True)
        ]


def test_batches_in_threads_give_the_same_figures_and_are_checked_against_infer(study_of):
    plain, batched = study_of(constructed.Policy(), fingerprint="a"), study_of(Batched(), fingerprint="b")
    assert batched.ratio_to_floor("other_wrist") == plain.ratio_to_floor("other_wrist")
    assert parity_gaps(batched, 0.05, 0.25) == []
    assert "wrong_instruction" in " ".join(parity_gaps(study_of(Batched(drops_prompt=True)), 0.05, 0.25))


def test_a_policy_may_spoil_its_inputs_and_reuse_its_output(study_of):
    class Careless(constructed.Policy):
        buffer = np.zeros((15, 8))

        def infer(self, obs, *, noise=None):
            self.buffer[:] = super().infer(obs, noise=noise)["actions"]
            obs.pop("observation/exterior_image_1_left")[:] = noise[:] = 0
            return {"actions": self.buffer}

    assert study_of(Careless()).ratio_to_floor("camera_swap").value == pytest.approx(0.15, 0.02)
