"""What each run of the command would do for itself, done once in the process that `forked` forks from."""

import inspect

from probes.report.as_html import _macros

_macros()  # compiles the page's template
inspect.getmodule(inspect.currentframe())  # maps each module to its file, as a run's first traceback must
