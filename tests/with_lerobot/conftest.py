import os
import shutil
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec

import forked
import pytest

from probes.policies.specs import open_source
from probes.support.cache import Cache

collect_ignore_glob = [] if find_spec("lerobot") else ["test_*.py"]

if find_spec("lerobot"):
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Importing LeRobot takes longer than most runs of the command. These modules also make its models small.
    _small = "small_lerobot" if version("lerobot").startswith("0.4.") else "small_vlas"
    forked.CONTEXT.set_forkserver_preload(
        [_small, "probes.commands.run", "probes.session", "preloaded", "probes.policies.lerobot.engine"]
    )


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """The folder of a tiny checkpoint of this kind."""
    import small_lerobot

    return cache(lambda kind: small_lerobot.save(kind, tmp_path_factory.mktemp(kind) / "pretrained_model"))


@pytest.fixture(scope="session")
def source_at(tmp_path_factory):
    store = Cache.at(tmp_path_factory.mktemp("cache"))
    return lambda spec, engine=True: open_source(str(spec), None, store, engine=engine)


@pytest.fixture(scope="session")
def loaded(saved, source_at):
    return cache(lambda kind: source_at(saved(kind)).load())


@pytest.fixture
def copy_of(saved, tmp_path):
    return lambda kind, to="copy": shutil.copytree(saved(kind), tmp_path / to)


@pytest.fixture
def adapted(copy_of):
    """An adapter's folder, its base's, and the adapted network's weights."""
    import peft
    from lerobot.policies.factory import get_policy_class
    from small_lerobot import edited

    base, folder = copy_of("act", "base"), copy_of("act", "adapted")
    policy = get_policy_class("act").from_pretrained(base)
    policy.name_or_path = str(base)
    wrapped = peft.get_peft_model(policy, peft.LoraConfig(target_modules=["action_head"], init_lora_weights=False))
    wrapped.save_pretrained(folder)
    (folder / "model.safetensors").unlink()
    with edited(folder / "config.json") as config:
        config["use_peft"] = True
    merged = copy_of("act", "merged")
    wrapped.merge_and_unload().save_pretrained(merged)
    return folder, base, merged
