"""`states.csv`: a row for each policy and state."""

import csv
import io

from probes.record import Results
from probes.support.text import printable

_ABOUT = ("policy", "episode", "step", "phase", "lab", "success", "instruction")


def states_table(results: Results) -> str:
    names = list(dict.fromkeys(name for policy in results.policies for name in policy.measures))
    about = [
        (as_text(s.episode), s.step, as_text(s.phase), as_text(s.lab or ""), s.success, as_text(s.instruction))
        for s in (results.data.states if results.data else [])
    ]
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow([*_ABOUT, *map(as_text, names)])
    for policy in results.policies:
        name, columns = as_text(policy.name), [policy.measures.get(name) or [None] * len(about) for name in names]
        writer.writerows([name, *state, *values] for state, *values in zip(about, *columns, strict=False))
    return buffer.getvalue()


def as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    shown = printable(text)
    return f"'{shown}" if shown.lstrip().startswith(("=", "+", "-", "@")) else shown
