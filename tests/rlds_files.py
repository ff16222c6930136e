"""Write episodes as RLDS, in DROID's schema or any other, with tensorflow-datasets."""

import json

import numpy as np


def write_rlds(folder, episodes, shards=2, name="droid_101", version="1.0.1"):
    """Returns the version folder. An id that names a lab is written as the episode's path."""
    import tensorflow_datasets as tfds

    return write_examples(folder, _features(tfds), [_example(episode) for episode in episodes], shards, name, version)


def write_examples(folder, features, examples, shards=1, name="robot", version="1.0.0", split="train", template=None):
    """Any set, from TFDS's features and the examples that fit them."""
    import tensorflow as tf
    from tensorflow_datasets.core.naming import ShardedFileTemplate

    folder = folder / version
    folder.mkdir(parents=True)
    features.save_config(str(folder))
    template = template or "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
    naming = ShardedFileTemplate(folder, template, dataset_name=name, split=split, filetype_suffix="tfrecord")
    groups = np.array_split(np.arange(len(examples)), shards)
    for path, group in zip(naming.sharded_filepaths(shards), groups, strict=True):
        path.parent.mkdir(exist_ok=True)
        with tf.io.TFRecordWriter(str(path)) as writer:
            for index in group:
                writer.write(features.serialize_example(examples[index]))
    split = {"name": split, "shardLengths": [str(len(group)) for group in groups], "filepathTemplate": template}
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
