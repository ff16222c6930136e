"""What a run leaves in `--out`."""

from pathlib import Path

from probes.record import EXAMPLES, RESULTS, Examples, Results
from probes.report.page import page
from probes.report.states import states_table
from probes.report.summary import summary
from probes.support.cache import write_atomically


def write_run(results: Results, examples: Examples, out: Path) -> None:
    write_atomically(out / RESULTS, results.model_dump_json().encode())
    write_atomically(out / EXAMPLES, examples.model_dump_json().encode())
    write_reports(results, examples, out)


def write_reports(results: Results, examples: Examples, out: Path) -> None:
    write_atomically(out / "report.html", page(results, examples).encode())
    write_atomically(out / "summary.md", summary(results).encode())
    write_atomically(out / "states.csv", states_table(results).encode())
