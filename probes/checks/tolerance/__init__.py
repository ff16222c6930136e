"""How far may each input be disturbed before the actions move more than the policy's own noise moves them?"""

from probes.checks.tolerance.doses import Doses
from probes.checks.tolerance.search import Sheet, Tolerance

__all__ = ["Doses", "Sheet", "Tolerance"]
