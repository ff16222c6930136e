"""Run the product as a user does, and read what it leaves."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import forked
from constructed import as_json

ROOT = Path(__file__).parents[1]


@dataclass
class Finished:
    status: int
    output: str
    folder: Path

    @property
    def results(self):
        return json.loads((self.folder / "results.json").read_text())

    @property
    def tests(self):
        return {test["case"]: test for test in self.results["tests"]}

    @property
    def verdicts(self):
        return {case: test["verdict"] for case, test in self.tests.items()}

    @property
    def figures(self):
        return {figure["name"]: figure["value"] for figure in self.results["figures"]}

    @property
    def junit(self):
        """For each test's name: its element's tag and message, and its properties."""
        found = {}
        for case in ElementTree.parse(self.folder.with_suffix(".xml")).iter("testcase"):
            ending = next((child for child in case if child.tag in ("failure", "skipped", "error")), None)
            properties = {each.get("name"): each.get("value") for each in case.iter("property")}
            found[case.get("name")] = (
                *((None, None) if ending is None else (ending.tag, ending.get("message"))),
                properties,
            )
        return found

    def is_one_message(self, *words):
        """A broken set-up: pytest's status 4, the cause once, no traceback and no results."""
        assert self.status == 4, self.output
        assert [self.output.count(word) > 0 for word in words] == [True] * len(words), self.output
        assert self.output.count(words[-1]) == 1, self.output
        assert "Traceback" not in self.output
        return not self.folder.exists()


class Command:
    """Runs `probes` as a user would, in a folder of its own, with a cache of its own."""

    program = "probes"

    def __init__(self, folder, dataset, policy="constructed:policy", columns=80):
        self.folder, self.dataset, self.policy, self.runs = folder, dataset, policy, 0
        self.log = folder / "log"
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(ROOT / "tests"), str(ROOT)]),
            "PROBES_CACHE": str(folder / "cache"),
            "CONSTRUCTED_LOG": str(self.log),
            "PYTEST_DEBUG_TEMPROOT": str(folder),  # or a run with -n would stop to delete what older tests left
            "COLUMNS": str(columns),
        }
        self._usual = dict(self.environment)

    def start(self, *arguments, program=None, cwd=None, **settings):
        return subprocess.Popen(
            [sys.executable, "-m", *(program or [self.program]), *map(str, arguments)],
            cwd=cwd or self.folder,
            env=self.environment | {"CONSTRUCTED": as_json(settings)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __call__(self, *arguments, out=None, program=None, cwd=None, **settings):
        """A test that names a program or changes the environment gets a new interpreter."""
        if program or self.program != "probes" or self.environment != self._usual:
            process = self.start(*arguments, program=program, cwd=cwd, **settings)
            output, status = process.communicate()[0], process.returncode
        else:
            environment = self.environment | {"CONSTRUCTED": as_json(settings)}
            status, output = forked.run(list(map(str, arguments)), cwd or self.folder, environment)
        return Finished(status, output, out or self.folder / "probes-results")

    def study_arguments(self, *arguments):
        self.runs += 1
        out = self.folder / f"run{self.runs}"
        policy = [] if "--policy" in arguments else ["--policy", self.policy]
        return ["--dataset", self.dataset, "--out", out, f"--junitxml={out}.xml", *policy, *arguments], out

    def run(self, *arguments, **settings):
        """`probes run`, by default with `constructed.Policy(**settings)` on 40 constructed episodes."""
        words, out = self.study_arguments(*arguments)
        return self("run", *words, out=out, **settings)

    @contextmanager
    def served(self, policy="constructed:policy", port=0, **settings):
        with self.start("serve", "--policy", policy, "--port", port, **settings) as process:
            try:
                yield next(filter(None, map(re.compile(r"ws://127\.0\.0\.1:\d+").search, process.stdout)))[0]
            finally:
                process.kill()

    def count(self, event):
        """How often the constructed policy was loaded or asked since this was last called."""
        events = self.log.read_text().split() if self.log.exists() else []
        self.log.write_text("".join(f"{each}\n" for each in events if each != event))
        return events.count(event)
