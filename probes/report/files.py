"""What a run or a sweep leaves: its files in `--out`, and its last lines in the terminal."""

from pathlib import Path

from probes.record import EXAMPLES, RESULTS, Examples, Results
from probes.report.as_html import as_html
from probes.report.as_markdown import as_markdown
from probes.report.as_terminal import as_terminal
from probes.report.document import Document
from probes.report.run import run_document
from probes.report.sweep import sweep_document
from probes.report.tables import ranking_table, states_table
from probes.support.cache import write_together

PAGE, SUMMARY, STATES, RANKING = "report.html", "summary.md", "states.csv", "ranking.csv"


def document_of(results: Results, examples: Examples) -> Document:
    return sweep_document(results) if results.ranking else run_document(results, examples)


def closing_lines(results: Results, out: Path, width: int, colour: bool) -> str:
    return as_terminal(document_of(results, Examples()), out / PAGE, width, colour)


def write_run(results: Results, examples: Examples, out: Path) -> None:
    """`results.json` comes last, since it alone makes a baseline."""
    stored = {EXAMPLES: examples.model_dump_json().encode(), RESULTS: results.model_dump_json().encode()}
    write_together(out, _reports(results, examples) | stored)
    if not results.ranking and (out / RANKING).is_file():
        (out / RANKING).unlink()


def write_reports(results: Results, examples: Examples, out: Path) -> None:
    write_together(out, _reports(results, examples))


def _reports(results: Results, examples: Examples) -> dict[str, bytes]:
    document = document_of(results, examples)
    texts = {PAGE: as_html(document), SUMMARY: as_markdown(document, PAGE), STATES: states_table(results)}
    if results.ranking:
        texts[RANKING] = ranking_table(results)
    return {name: text.encode() for name, text in texts.items()}
