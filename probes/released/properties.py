"""`probes.properties`, which is now `probes.checks.properties`."""

from probes.checks.properties import *  # noqa: F403
