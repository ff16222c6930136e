"""What a run leaves in `--out`."""

from pathlib import Path

from probes.cache import write_atomically
from probes.record import EXAMPLES, RESULTS, Examples, Results


def write_run(results: Results, examples: Examples, out: Path) -> None:
    write_atomically(out / RESULTS, results.model_dump_json().encode())
    write_atomically(out / EXAMPLES, examples.model_dump_json().encode())
    write_reports(results, examples, out)


def write_reports(results: Results, examples: Examples, out: Path) -> None:
    pass
