"""Presets are data behind one lookup."""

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
