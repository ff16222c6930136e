from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("openpi") else ["test_*.py"]


@pytest.fixture(autouse=True)
def data_home(tmp_path_factory, monkeypatch):
    """openpi's download cache, with a stand-in for the tokenizer. Nothing is downloaded."""
    from benchmarks.random_openpi import write_tokenizer

    home = tmp_path_factory.mktemp("openpi")
    write_tokenizer(home)
    monkeypatch.setenv("OPENPI_DATA_HOME", str(home))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
