"""`probes.sanity`, which is now `probes.checks.sanity`."""

from probes.checks.sanity import *  # noqa: F403
