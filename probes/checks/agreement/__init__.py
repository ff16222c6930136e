"""Are two policies the same policy? If not, where do they differ?"""

from probes.checks.agreement.pair import Agreement

__all__ = ["Agreement"]
