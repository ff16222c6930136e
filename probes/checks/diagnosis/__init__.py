"""What is wrong with a policy, in plain words. It reads predictions that exist, and changes no verdict."""

from probes.checks.diagnosis.causes import Cause
from probes.checks.diagnosis.conclusion import diagnose, diagnose_sweep
from probes.checks.diagnosis.examination import examine

__all__ = ["Cause", "diagnose", "diagnose_sweep", "examine"]
