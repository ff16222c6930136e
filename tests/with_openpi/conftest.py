import os
from importlib.util import find_spec

import forked
import pytest

collect_ignore_glob = [] if find_spec("openpi") else ["test_*.py"]

if find_spec("openpi"):
    # Before JAX is imported. Every compilation is kept for the other tests, and these models are too small for threads.
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_multi_thread_eigen=false")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Importing openpi takes longer than most runs of the command.
    forked.CONTEXT.set_forkserver_preload(
        ["probes.commands.run", "probes.session", "preloaded", "probes.policies.openpi.loading"]
    )


@pytest.fixture(scope="session", autouse=True)
def data_home(tmp_path_factory):
    """openpi's download cache, with a stand-in for the tokenizer. Nothing is downloaded."""
    import jax

    from benchmarks.random_openpi import write_tokenizer

    home = tmp_path_factory.mktemp("openpi")
    write_tokenizer(home)
    os.environ["OPENPI_DATA_HOME"] = str(home)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(home / "compiled")
    jax.config.update("jax_compilation_cache_dir", str(home / "compiled"))  # this process has read the variable already
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ["HF_HUB_CACHE"] = str(home / "hub")
    return home


@pytest.fixture(autouse=True)
def bucket():
    """In this process gs:// leads to a server on loopback."""
    import small_bucket

    with small_bucket.serving() as served:
        yield served


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    import small_openpi

    return small_openpi.save(tmp_path_factory.mktemp("checkpoints") / "small")
