"""What is wrong with a policy, in plain words. It changes no verdict.

`causes` lists what is looked for. The detectors in `wiring`, `units`, `motion`, `timing` and `inputs` see symptoms in
the predictions. `experiments` predicts some training episodes and tries repairs, and `differences` sets the two
datasets side by side. From those, `explanations` and `learning` tell what lies behind the symptoms. `examination` joins
all that for one policy, and `conclusion` joins it with the tests' verdicts.
"""

from probes.checks.diagnosis.conclusion import diagnose, diagnose_sweep
from probes.checks.diagnosis.examination import examine
from probes.checks.diagnosis.experiments import experiment

__all__ = ["diagnose", "diagnose_sweep", "examine", "experiment"]
