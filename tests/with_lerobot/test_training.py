"""One real run of `lerobot-train`."""

import sys
from importlib import import_module
from importlib.metadata import version
from unittest.mock import patch

import numpy as np
import pytest
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from small_lerobot import HEIGHT, JOINTS, STATE, TOP, WIDTH, as_on_a_robot, observation

from probes.policies.lerobot.source import steps_of

TASKS = dict(enumerate("aabababa"))
CAN_SPLIT = not version("lerobot").startswith("0.4.")


def write_dataset(root):
    numbers = {"dtype": "float32", "shape": (JOINTS,), "names": None}
    camera = {"dtype": "image", "shape": (HEIGHT, WIDTH, 3), "names": ["height", "width", "channels"]}
    columns = {STATE: numbers, "action": numbers, TOP: camera}
    dataset = LeRobotDataset.create("local/tiny", 10, features=columns, root=root, use_videos=False)
    for episode, task in TASKS.items():
        for step in range(3):
            obs = observation(10 * episode + step)
            dataset.add_frame({STATE: obs[STATE], "action": obs[STATE] + 1, TOP: obs[TOP], "task": task})
        dataset.save_episode()
    dataset.finalize()


@pytest.mark.filterwarnings("ignore")
def test_a_run_loads_and_knows_its_episodes(tmp_path, source_at, monkeypatch):
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "arrow")
    write_dataset(tmp_path / "data")
    options = f"""--dataset.repo_id=local/tiny --dataset.root={tmp_path}/data --dataset.episodes=[7,6,0,1,2,3,4]
        --output_dir={tmp_path}/run --steps=2 --save_freq=1 --batch_size=2 --num_workers=0 --policy.push_to_hub=false
        --policy.type=act --policy.device=cpu --policy.vision_backbone=resnet_small --policy.dim_model=16
        --policy.pretrained_backbone_weights=null --policy.chunk_size=2 --policy.n_action_steps=2""".split()
    if CAN_SPLIT:
        options += ["--dataset.eval_split=0.3", "--dataset.exclude_episodes=[1]", "--trackio.enable=false"]
    script = import_module("lerobot.scripts.lerobot_train")
    maker = "make_train_eval_datasets" if CAN_SPLIT else "make_dataset"
    original, made = getattr(script, maker), []
    monkeypatch.setattr(script, maker, lambda config: made.append(original(config)) or made[-1])
    with patch.object(sys, "argv", ["lerobot-train", *options]):
        script.main()

    source = source_at(tmp_path / "run")
    assert [step.name for step in steps_of(tmp_path / "run")] == ["000001", "000002"]
    assert (source.name, source.training.dataset) == ("run/000002", str(tmp_path / "data"))
    trained_on = set((made[0][0] if CAN_SPLIT else made[0]).episodes)
    assert source.training.trained_on(TASKS) == trained_on == ({7, 0, 6, 2} if CAN_SPLIT else {0, 1, 2, 3, 4, 6, 7})
    ours = source.load().infer(observation())["actions"]
    np.testing.assert_allclose(ours, as_on_a_robot(source.spec, observation()), atol=1e-4)
