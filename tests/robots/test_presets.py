"""Presets are data behind one lookup."""

from typing import get_args

import pytest

from probes.robots import presets
from probes.robots.choices import RobotChoices
from probes.robots.columns import Column, Holds
from probes.support.hashing import digest

COLUMNS = {
    "exterior_image_1_left": Column(Holds.IMAGES),
    "wrist_image_left": Column(Holds.IMAGES),
    "joint_position": Column(Holds.NUMBERS, 7),
    "gripper_position": Column(Holds.NUMBERS, 1),
    "actions": Column(Holds.NUMBERS, 8),
}


@pytest.mark.parametrize(("name", "released"), [("droid", "49053331e556"), ("droid_position", "8a13df7728e0")])
def test_a_presets_wiring_reads_as_it_did_in_the_keys_of_users_cached_samples(name, released):
    """The digests are those of 2b49a1f. A new field of `Robot` must be `added`."""
    wiring = presets.wire(presets.named(name), COLUMNS, 15, RobotChoices(), {}, "here")
    assert digest(repr(wiring))[:12] == released


def test_the_registration_offers_each_preset_and_no_other():
    offered = get_args(get_args(RobotChoices.model_fields["preset"].annotation)[0])
    assert set(offered) == {"none", *(preset.name for preset in presets.every())}


def test_a_preset_is_found_by_a_datasets_columns_its_short_name_or_a_stored_robot():
    droid = presets.named("droid")
    assert presets.for_columns(COLUMNS) is presets.for_dataset("droid_100") is presets.of(droid.robot) is droid
    assert presets.for_columns(COLUMNS | {"actions": Column(Holds.NUMBERS, 7)}) is None  # another robot's deltas
    targets = {name.replace("actions", "action.joint_position"): column for name, column in COLUMNS.items()}
    assert presets.for_columns(targets) is droid  # only a policy or a registration asks for positions
    assert (presets.study_on("r2d2_faceblur", 100), presets.study_on("r2d2_faceblur", 92_233)) == (droid.study, None)
