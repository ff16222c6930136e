"""Writes the tables of reference.md from the registration and the causes' records: `python -m docs.tables`."""

import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from string import Template
from typing import Any

from probes.analysis.measures import Expressed, Key
from probes.checks.diagnosis.causes import CAUSES, OF_THE_WHOLE
from probes.registration.files import FILE_NAME, suite_folder

REFERENCE = Path(__file__).with_name("reference.md")

_GROUPS = ("h1", "view", "h3", "scene", "h2", "language_error", "language_paraphrase", "h4", "open_loop")
_GROUPS_ON_REQUEST = ("closed_loop_success", "closed_loop_view", "closed_loop_task")
_UNDECIDED_BLOCKS = {"always": "", "past_margin": " †", "never": " ‡"}


def claims_in(group: str) -> dict[str, dict[str, Any]]:
    """Each claim of the suite's registration as it is written there, with what its group says for all."""
    table = tomllib.loads((suite_folder() / FILE_NAME).read_text(encoding="utf-8"))["claims"][group]
    shared = {key: value for key, value in table.items() if not isinstance(value, dict)}
    return {key: shared | claim for key, claim in table.items() if isinstance(claim, dict)}


def claims() -> list[str]:
    """A row for each group, whose claims share their rule."""
    rows = ["| Claim | Rule |", "| --- | --- |"]
    for group in (*_GROUPS, *_GROUPS_ON_REQUEST):
        found = claims_in(group)
        key, claim = next(iter(found.items()))
        name = f"{group}.{key if len(found) == 1 else '*'}"
        rule = Template(claim["rule"]).substitute(claim).replace("{swapped}", "swapped")
        rows.append(f"| `{name}` | {rule} |")
    return rows


def gate() -> list[str]:
    rows = ["| Rule | Margin | What it holds |", "| --- | --- | --- |"]
    for key, rule in claims_in("gate").items():
        measure = Key.of(re.sub("[{}]", "", rule["measure"])).measure
        unit = " points" if measure.expressed in (Expressed.POINTS, Expressed.OUTLIERS) else "%"
        margin = f"{100 * rule['margin']:+g}{unit}{_UNDECIDED_BLOCKS[rule.get('undecided_blocks', 'always')]}"
        claim = rule["claim"].replace("{Label}'s", "Its").replace("{Label}", "It")
        claim = re.sub("[{}]", "", re.sub(r"\{(camera|executed)\} ", "", claim))
        rows.append(f"| `{key}` | {margin} | {claim} |")
    return rows


def causes() -> list[str]:
    """A row for each name. A cause that shows in two ways has two records."""
    records = [*OF_THE_WHOLE, *CAUSES]
    proven = {cause.name for cause in records if cause.proven}
    advice = {cause.name: cause.check for cause in records}
    rows = ["| Cause | What to do |", "| --- | --- |"]
    for name, check in advice.items():
        rows.append(f"| `{name}`{' †' if name in proven else ''} | {check} |")
    return rows


TABLES: dict[str, Callable[[], list[str]]] = {"claims": claims, "gate": gate, "causes": causes}


def with_current_tables(page: str) -> str:
    """The page, with each table written anew after its mark, such as `<!--table:gate-->`."""
    for name, rows in TABLES.items():
        before, mark, after = page.partition(f"<!--table:{name}-->\n")
        if not mark:
            raise ValueError(f"reference.md has no mark for the table {name}")
        page = before + mark + "\n".join(rows()) + "\n" + re.sub(r"\A(\|.*\n)*", "", after)
    return page


if __name__ == "__main__":
    REFERENCE.write_text(with_current_tables(REFERENCE.read_text(encoding="utf-8")), encoding="utf-8")
