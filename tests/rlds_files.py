"""Write episodes in DROID's RLDS schema, with tensorflow-datasets."""

import json

import numpy as np


def write_rlds(folder, episodes, shards=2, name="droid_101", version="1.0.1"):
    """Returns the version folder. An id that names a lab is written as the episode's path."""
    import tensorflow as tf
    import tensorflow_datasets as tfds

    folder = folder / version
    folder.mkdir(parents=True)
    features, groups = _features(tfds), np.array_split(np.arange(len(episodes)), shards)
    features.save_config(str(folder))
    for number, group in enumerate(groups):
        with tf.io.TFRecordWriter(str(folder / f"{name}-train.tfrecord-{number:05d}-of-{shards:05d}")) as writer:
            for index in group:
                writer.write(features.serialize_example(_example(episodes[index])))
    split = {"name": "train", "shardLengths": [str(len(group)) for group in groups]}
    (folder / "dataset_info.json").write_text(json.dumps({"name": name, "version": version, "splits": [split]}))
    return folder


CAMERAS = {"exterior_image_1_left": "exterior_1", "exterior_image_2_left": "exterior_2", "wrist_image_left": "wrist"}
INSTRUCTIONS = ("language_instruction", "language_instruction_2", "language_instruction_3")


def _features(tfds):
    kinds = tfds.features

    def numbers(**widths):
        return {name: kinds.Tensor(shape=(width,), dtype=np.float64) for name, width in widths.items()}

    images = {name: kinds.Image(shape=(None, None, 3)) for name in CAMERAS}
    step = {
        "observation": images | numbers(joint_position=7, gripper_position=1),
        "action_dict": numbers(joint_velocity=7, gripper_position=1),
        **numbers(action=7),
        **{name: kinds.Text() for name in INSTRUCTIONS},
    }
    return kinds.FeaturesDict({"steps": kinds.Dataset(step), "episode_metadata": {"file_path": kinds.Text()}})


def _example(episode):
    frames, actions = episode.frames(range(len(episode.actions))), episode.actions.astype(float)
    steps = [
        {
            "observation": {
                **{name: frames.get(camera, frames["exterior_1"])[step] for name, camera in CAMERAS.items()},
                "joint_position": episode.joints[step].astype(float),
                "gripper_position": [float(episode.gripper[step])],
            },
            "action_dict": {"joint_velocity": actions[step, :7], "gripper_position": actions[step, 7:]},
            "action": np.full(7, 99.0),  # in DROID this is a Cartesian position, which must not be read
            **dict(zip(INSTRUCTIONS, (*episode.instructions, "", "", ""), strict=False)),
        }
        for step in range(len(actions))
    ]
    return {"steps": steps, "episode_metadata": {"file_path": f"/nfs/raw/{episode.id}" if episode.lab else ""}}
