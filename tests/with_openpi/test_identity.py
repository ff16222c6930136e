"""What changes an openpi checkpoint's fingerprint, and what does not."""

import importlib.metadata
import shutil
import subprocess
import sys

import pytest
from command import ROOT

from probes.policies.openpi import identity
from probes.policies.specs import open_source
from probes.support.cache import Cache
from probes.support.errors import SetupError

OWN_TOKENIZER = """
import dataclasses
from openpi.training.config import get_config

config = get_config("pi0_fast_droid")
model = dataclasses.replace(config.model, fast_model_tokenizer_kwargs={{"fast_tokenizer_path": {folder!r}}})
config = dataclasses.replace(config, model=model)
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "step" / "params" / "weights", "1").parents[1]


@pytest.fixture
def fingerprint(folder, tmp_path):
    return lambda config="pi05_droid": open_source(str(folder), config, Cache.at(tmp_path / "cache")).fingerprint()


def test_files_behind_links_count(fingerprint, folder, tmp_path):
    blob = write(tmp_path / "elsewhere" / "blob", "1")
    (folder / "params" / "d").symlink_to(blob.parent)
    (folder / "params" / "loop").symlink_to(folder / "params")
    first = fingerprint()
    blob.write_text("2")
    assert fingerprint() != first


def test_a_configs_code_behind_a_link_counts(fingerprint, tmp_path, monkeypatch):
    write(tmp_path / "linking" / "__init__.py", "from small_openpi import pi05")
    code = write(tmp_path / "shared" / "transforms.py", "")
    (tmp_path / "linking" / "shared").symlink_to(code.parent)
    monkeypatch.syspath_prepend(tmp_path)
    first = fingerprint("linking:pi05")
    code.write_text("SCALE = 2")
    assert fingerprint("linking:pi05") != first


@pytest.mark.parametrize("library", ["torch", "transformers", "jaxlib", "sentencepiece", "pillow", "numpy"])
def test_a_librarys_version_counts_and_its_build_does_not(fingerprint, monkeypatch, library):
    found, version = [], importlib.metadata.version
    for ours in ("1.0+cpu", "1.0+cu126", "1.1"):
        monkeypatch.setattr(importlib.metadata, "version", lambda n, ours=ours: ours if n == library else version(n))
        found.append(fingerprint())
    assert found[0] == found[1] != found[2]


def test_fasts_tokenizer_from_the_hub_counts(fingerprint, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    with pytest.raises(SetupError, match="physical-intelligence/fast"):
        fingerprint("pi0_fast_droid")
    found, repository = set(), tmp_path / "hub" / "models--physical-intelligence--fast"
    for commit in ("a" * 40, "b" * 40):
        write(repository / "snapshots" / commit / "tokenizer.json", commit)
        write(repository / "refs" / "main", commit)
        found.add(fingerprint("pi0_fast_droid"))
    assert len(found) == 2


def test_fasts_tokenizer_in_a_folder_counts(fingerprint, tmp_path, monkeypatch):
    vocabulary = write(tmp_path / "fast" / "tokenizer.json", "1")
    write(tmp_path / "own_tokenizer.py", OWN_TOKENIZER.format(folder=str(vocabulary.parent)))
    monkeypatch.syspath_prepend(tmp_path)
    first = fingerprint("own_tokenizer:config")
    vocabulary.write_text("2")
    assert fingerprint("own_tokenizer:config") != first


def test_our_code_counts_by_its_revision_and_not_by_its_text(fingerprint, folder, tmp_path, monkeypatch):
    first = fingerprint()
    copy = shutil.copytree(ROOT / "probes", tmp_path / "edited" / "probes")
    with (copy / "policies" / "openpi" / "engine.py").open("a") as file:
        file.write("# a remark\n")
    code = f"""
import sys
from probes.policies import specs
source = specs.open_source({str(folder)!r}, "pi05_droid", specs.Cache.at({str(tmp_path / "cache")!r}))
print(source.fingerprint(), specs.__file__, *{{"jax", "torch", "tensorflow"}} & set(sys.modules))"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=copy.parent, text=True)
    assert printed.split() == [first, str(copy / "policies" / "specs.py")]
    monkeypatch.setattr(identity, "REVISION", identity.REVISION + 1)
    assert fingerprint() != first
