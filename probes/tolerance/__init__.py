"""How far may each input be disturbed before the actions move more than the policy's own noise moves them?"""

from probes.tolerance.doses import Doses
from probes.tolerance.sheet import Sheet, Tolerance

__all__ = ["Doses", "Sheet", "Tolerance"]
