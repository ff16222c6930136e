"""`probes.properties`, which is now `probes.checks.properties`."""

from probes.checks import properties
from probes.checks.properties import *  # noqa: F403
from probes.policies.protocol import Policy
from probes.registration.schema import Actions
from probes.robots import presets
from probes.robots.assembly import with_ranges


def unrepeatable_actions(policy: Policy, scale: Actions, limit: float, trials: int) -> list[str]:  # type: ignore[no-redef]
    """It took the registration's ranges, where it now takes the robot."""
    robot = with_ranges(presets.named("droid").robot, scale.model_dump())
    return properties.unrepeatable_actions(policy, robot, limit, trials)
