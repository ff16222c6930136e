"""The manual: its links lead somewhere, its tables are current, and its examples and commands work."""

import ast
import re
import shlex
import shutil
import tomllib

import numpy as np
import pytest
import reaching
from command import ROOT, Command
from reaching import SIDE, STATE, TOP

from docs import tables
from probes.registration.files import read_template

MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PAGES = [*MANUAL, ROOT / "CONTRIBUTING.md"]
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    return [code for language, code in _FENCE.findall(page.read_text()) if language in languages]


def prose(page):
    return _FENCE.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, start):
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


def commands(page):
    """The words of each command, and the exit status that its comment gives."""
    found = []
    for line in "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines():
        if words := shlex.split(line, comments=True):
            status = re.search(r"#.*\bexits (\d+)", line)
            found.append((words, int(status[1]) if status else 0))
    return found


@each_page
def test_every_link_leads_somewhere(page):
    links = [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_the_readme_links_to_every_page():
    readme = prose(MANUAL[0])
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT)})" not in readme] == []


def test_every_page_that_the_source_names_exists():
    named = set()
    for folder in ("probes", "fixtures", "tests_behavioral", "benchmarks"):
        for pattern in ("*.py", "*.toml", "*.template"):
            for file in (ROOT / folder).rglob(pattern):
                named.update(re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", file.read_text()))
    assert named
    assert [link for link in sorted(named) if not leads_somewhere(link, MANUAL[0])] == []


def test_the_generated_tables_are_current():
    page = tables.REFERENCE.read_text()
    assert page == tables.with_current_tables(page), "Run `python -m docs.tables`."


@each_page
def test_every_make_target_exists(page):
    rules = re.findall(r"^([\w %.-]+):(?!=)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    targets = "|".join(re.escape(target).replace("%", ".+") for target in " ".join(rules).split())
    named = re.findall(r"(?:`|^)make ([a-z][\w.-]*)", page.read_text(), re.MULTILINE)
    assert [target for target in named if not re.fullmatch(targets, target)] == []


@each_page
def test_every_example_is_python_or_a_registration(page, tmp_path):
    for code in blocks(page, "python"):
        ast.parse(code)
    for code in blocks(page, "toml"):
        ids = tomllib.loads(code).get("data", {}).get("episode_ids")
        if isinstance(ids, str):
            (tmp_path / ids).write_text("1")
        (tmp_path / "mine.toml").write_text(code)
        assert read_template(tmp_path / "mine.toml")


# Stand-ins for the reader's own checkpoints and data. Where a page expects a command to exit 1, they are faulty.
STAND_INS = {
    "outputs/train/my_act": "mine:trusted",
    "checkpoints/pi05_droid_finetune/good": "mine:trusted",
    "seed1/checkpoints/last": "mine:trusted",
    "seed2/checkpoints/last": "mine:new",
    "ORIGINAL": "mine:trusted",
    "COPY": "mine:new",
    "outputs/train/new_act": "mine:new",
    "checkpoints/pi05_droid_finetune/new": "mine:new",
    "held_out": "data/my_task",
}
FAULTY = {"mine:new": "mine:blind", "data/today": "data/black", "data/rollouts": "data/exchanged"}
MINE = """
import reaching

def factory(name, **settings):
    def make():
        return reaching.Policy(**settings)

    make.executed, make.fingerprint = reaching.EXECUTED, name
    return make

trusted, new, blind = factory("trusted"), factory("new"), factory("blind", sees=())
"""


def filmed(seed, **options):
    """An episode of `reaching` whose cameras also show the hand, in a colour that the policy does not read."""
    episode = reaching.episode(seed, **options)
    for camera, places in zip((TOP, SIDE), episode[STATE].T, strict=True):
        episode[camera][:, 10:, :, 1] = 250 * np.exp(-np.square(np.arange(12) - places[:, None] / 2))[:, None]
    return episode


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    person, today = reaching.Policy(noise=0.02), filmed(20)
    recordings = {
        "my_task": [filmed(seed, policy=person) for seed in range(12)],
        "today": [today],
        "black": [today | {TOP: 0 * today[TOP]}],
        "rollouts": [filmed(21), filmed(22)],
        "exchanged": [filmed(seed, shown=lambda obs: obs | {TOP: obs[SIDE], SIDE: obs[TOP]}) for seed in (21, 23)],
    }
    for name, episodes in recordings.items():
        reaching.write(folder / "data" / name, episodes)
    (folder / "mine.py").write_text(MINE)
    return folder


def as_typed_here(words, status):
    typed = [STAND_INS.get(word, word) for word in words[1:]]
    if status == 1:
        typed = [FAULTY.get(word, word) for word in typed]
    if typed[0] in ("run", "sweep") and "--dataset" not in typed:
        typed += ["--dataset", "data/my_task"]  # which a LeRobot checkpoint would name
    return typed


def needs_no_download(words):
    """The demo's commands are in tests/demo, which trains it."""
    return words[0] == "probes" and not any(word == "demo" or "://" in word for word in words)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in MANUAL if commands(page)], ids=lambda page: page.name)
def test_its_commands_exit_as_it_says(page, project, tmp_path):
    probes = Command(shutil.copytree(project, tmp_path / "project"), None)
    typed = [(words, status) for words, status in commands(page) if needs_no_download(words)]
    assert typed
    for words, status in typed:
        run = probes(*as_typed_here(words, status))
        assert run.status == status, f"{shlex.join(words)}\n{run.output}"
