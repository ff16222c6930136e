import gc
import os
import secrets
import subprocess
import sys
import tarfile
from pathlib import Path

import arm
import constructed
import lerobot_files
import pytest
from command import ROOT, Command
from hypothesis import settings
from studies import Studies

from probes import session  # noqa: F401  it registers the demo
from probes.analysis.study import Study
from probes.data.sample import load_sample
from probes.policies.protocol import PolicySource
from probes.predictions.predictor import Predictor
from probes.registration.files import load_registration
from probes.support.cache import Cache

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: many processes or requests; `make test-slow` runs it")


def pytest_collection_finish():
    """Every release of a policy collects garbage, which would search all that the tests have imported."""
    gc.freeze()
    gc.set_threshold(20_000)


def write_dataset(folder, episodes):
    lerobot_files.write_lerobot(folder, episodes, version="v3.0", layout="droid", paths=True)
    return folder


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("data") / "forty", constructed.episodes(40))


@pytest.fixture(scope="session")
def arm_dataset(tmp_path_factory):
    return arm.write(tmp_path_factory.mktemp("data") / "arm", 10)


@pytest.fixture
def on_the_arm(tmp_path, arm_dataset, sampled_cache):
    """As `probes`, with `arm:policy` on ten episodes of a robot that is not DROID."""
    share_states(sampled_cache, tmp_path / "cache")
    return Command(tmp_path, arm_dataset, "arm:policy")


@pytest.fixture
def dataset_of(tmp_path):
    return lambda episodes: write_dataset(tmp_path / f"data{len(list(tmp_path.iterdir()))}", episodes)


@pytest.fixture
def probes(tmp_path, dataset, sampled_cache):
    """Its predictions are its own, and its sampled states are shared. To damage those, remove its `cache` first."""
    share_states(sampled_cache, tmp_path / "cache")
    return Command(tmp_path, dataset)


def share_states(shared, own):
    """Sampling is half of a short run, and a copy of the states is a thousand files."""
    states = (Cache.at(shared) / "states").folder
    states.mkdir(parents=True, exist_ok=True)
    link = (Cache.at(own) / "states").folder
    if not link.exists():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(states)


@pytest.fixture(scope="session")
def sampled_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def sample(dataset, sampled_cache):
    return load_sample(str(dataset), 100, load_registration(), Cache.at(sampled_cache))


@pytest.fixture
def study_of(sample, tmp_path):
    """A study of a policy object, in this process."""

    def make(policy, on=sample, fingerprint=None, examine=None):
        source = PolicySource("it", "own", "", lambda: policy, lambda: fingerprint, examine=examine)
        return Study(Predictor(source, Cache.at(tmp_path / "cache")), on, load_registration())

    return make


@pytest.fixture(scope="session")
def arm_study(arm_dataset, sampled_cache):
    """A study of `arm.Policy(**settings)` in this process. See `Studies`."""
    return Studies(arm.Policy, arm_dataset, sampled_cache)


@pytest.fixture(scope="session")
def droid_study(dataset, sampled_cache):
    """A study of `constructed.Policy(**settings)` in this process. See `Studies`."""
    return Studies(constructed.Policy, dataset, sampled_cache)


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("PROBES_REAL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("real datasets are not part of the project; $PROBES_REAL_DATA names a folder of them")
    return folder


class Unpacked:
    """`unpacked / name` is the folder of a real dataset, which is unpacked when a test first asks for it."""

    def __init__(self, archives, folder):
        self._archives, self._folder = archives, folder

    def __truediv__(self, path):
        name = Path(path).parts[0]
        if not (self._folder / name).exists():
            with tarfile.open(self._archives / f"{name}.tar.xz") as archive:
                archive.extractall(self._folder, filter="data")
        return self._folder / path


@pytest.fixture(scope="session")
def unpacked(real_data, tmp_path_factory):
    return Unpacked(real_data, tmp_path_factory.mktemp("real"))


@pytest.fixture
def ray_address(probes, tmp_path_factory):
    """Its workers have a cache and a folder of their own, and cannot import what is in the user's folder."""
    pytest.importorskip("ray")
    home = tmp_path_factory.mktemp("cluster")
    # Without this file Ray asks cloud providers' metadata services where it runs, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    probes.environment |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    probes.environment |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    own = {"HOME": str(home), "PROBES_CACHE": str(home), "CONSTRUCTED": "{}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    script = [sys.executable, ROOT / "tests" / "local_ray.py"]
    with subprocess.Popen(script, cwd=home, env=probes.environment | own, **pipes) as cluster:
        yield cluster.stdout.readline().strip()
