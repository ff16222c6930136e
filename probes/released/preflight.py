"""`probes.preflight`, which is now `probes.checks.preflight`."""

from probes.checks.preflight import *  # noqa: F403
