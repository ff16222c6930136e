"""How far may each input be disturbed before the actions move by much of what the demonstrations differ by?"""

from probes.tolerance.doses import Doses
from probes.tolerance.sheet import Sheet, Tolerance

__all__ = ["Doses", "Sheet", "Tolerance"]
