"""What a run leaves in `--out`."""

from pathlib import Path

from probes.record import EXAMPLES, RESULTS, Examples, Results
from probes.report.page import page
from probes.report.states import states_table
from probes.report.summary import summary
from probes.report.sweep import ranking_table
from probes.support.cache import write_together

RANKING = "ranking.csv"


def write_run(results: Results, examples: Examples, out: Path) -> None:
    """`results.json` comes last, since it alone makes a baseline."""
    stored = {EXAMPLES: examples.model_dump_json().encode(), RESULTS: results.model_dump_json().encode()}
    write_together(out, _reports(results, examples) | stored)
    if not results.ranking and (out / RANKING).is_file():
        (out / RANKING).unlink()


def write_reports(results: Results, examples: Examples, out: Path) -> None:
    write_together(out, _reports(results, examples))


def _reports(results: Results, examples: Examples) -> dict[str, bytes]:
    texts = {
        "report.html": page(results, examples),
        "summary.md": summary(results),
        "states.csv": states_table(results),
    }
    texts |= {RANKING: ranking_table(results)} if results.ranking else {}
    return {name: text.encode() for name, text in texts.items()}
