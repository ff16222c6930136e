"""What is wrong with a policy, in plain words. It reads predictions that exist, and changes no verdict.

`causes` lists what is looked for, `examination` looks for it in the predictions, and `conclusion` joins what was
found with the tests' verdicts. The detectors are in `wiring`, `units`, `motion`, `timing` and `inputs`.
"""

from probes.checks.diagnosis.conclusion import diagnose, diagnose_sweep
from probes.checks.diagnosis.examination import examine

__all__ = ["diagnose", "diagnose_sweep", "examine"]
