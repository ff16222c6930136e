import os
from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("openpi") else ["test_*.py"]


@pytest.fixture(scope="session", autouse=True)
def data_home(tmp_path_factory):
    """openpi's download cache, with a stand-in for the tokenizer. Nothing is downloaded."""
    from benchmarks.random_openpi import write_tokenizer

    home = tmp_path_factory.mktemp("openpi")
    write_tokenizer(home)
    os.environ["OPENPI_DATA_HOME"] = str(home)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(home / "compiled")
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
