"""A pytest plug-in under which the staged engine takes 8 inputs at a time on a CPU.

One input of a full-sized VLA fills a CPU, so the engine takes one. This policy is too small for that.
"""

from probes.policies import staged


def pytest_configure() -> None:
    staged.ON_CPU = staged.Tuning(batch=8, token_step=16)
