"""What is wrong with a policy, in plain words. It reads predictions that exist, and changes no verdict."""

from probes.gate.diagnosis.causes import Cause
from probes.gate.diagnosis.conclusion import diagnose, diagnose_sweep
from probes.gate.diagnosis.examination import examine

__all__ = ["Cause", "diagnose", "diagnose_sweep", "examine"]
