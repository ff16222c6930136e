"""The CI templates in docs/ci."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from command import ROOT

EXAMPLES = ROOT / "docs" / "ci"


@pytest.mark.parametrize(("file", "schema"), [("github.yml", "github-workflows"), ("gitlab.yml", "gitlab-ci")])
def test_the_example_workflows_are_valid(file, schema):
    linter = [sys.executable, "-m", "check_jsonschema", f"--builtin-schema=vendor.{schema}", EXAMPLES / file]
    assert subprocess.run(linter).returncode == 0


def commands(file):
    workflow = yaml.safe_load((EXAMPLES / file).read_text())
    if file == "gitlab.yml":
        return workflow["gate"]["script"]
    return [step["run"] for step in workflow["jobs"]["gate"]["steps"] if "run" in step and step["name"] != "Install"]


@pytest.mark.parametrize("file", ["github.yml", "gitlab.yml"])
@pytest.mark.slow
def test_the_example_workflows_go_from_a_first_baseline_to_a_blocked_checkpoint(probes, file):
    shutil.copytree(EXAMPLES, probes.folder / "ci")
    (probes.folder / ".venv").symlink_to(Path(sys.executable).parents[1])

    def job(record="false", **settings):
        given = {"POLICY": "constructed:policy", "DATASET": str(probes.dataset), "RECORD": record}
        given |= {"CONSTRUCTED": json.dumps(settings), "GITHUB_STEP_SUMMARY": os.devnull}
        script = ["bash", "-ec", "\n".join(commands(file))]
        return subprocess.run(script, cwd=probes.folder, env=probes.environment | given).returncode

    assert job() == 4
    assert job(record="true") == 0
    (probes.folder / "baseline").mkdir()
    shutil.copy(probes.folder / "results" / "results.json", probes.folder / "baseline")
    assert job(swap=0.16) == 0
    assert job(wrist=0) == 1
    assert "<failure" in (probes.folder / "results" / "junit.xml").read_text()


def test_the_example_workflows_install_all_that_is_needed_and_keep_the_checkpoints():
    github = yaml.safe_load((EXAMPLES / "github.yml").read_text())["jobs"]["gate"]
    gitlab = yaml.safe_load((EXAMPLES / "gitlab.yml").read_text())
    steps = {step.get("name") or step["uses"]: step for step in github["steps"]}
    assert steps["actions/checkout@v4"]["with"]["clean"] is False
    assert gitlab["gate"]["variables"]["GIT_CLEAN_FLAGS"] == "none"
    for install, variables in (
        (steps["Install"]["run"], github["env"]),
        (gitlab["gate"]["before_script"][-1], gitlab["variables"] | gitlab["gate"]["variables"]),
    ):
        assert "uv sync --group rlds" in install
        assert variables["GIT_LFS_SKIP_SMUDGE"] == "1"
        assert "OPENPI_CONFIG" in variables


@pytest.mark.parametrize(("config", "passed"), [("", []), ("mine:config", ["--openpi-config=mine:config"])])
def test_the_script_passes_on_a_config_if_there_is_one(tmp_path, config, passed):
    program = tmp_path / ".venv" / "bin" / "probes"
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    program.chmod(0o755)
    given = os.environ | {"POLICY": "a", "DATASET": "b", "OPENPI_CONFIG": config}
    words = subprocess.check_output(["bash", EXAMPLES / "gate.sh"], cwd=tmp_path, env=given, text=True).splitlines()
    assert [word for word in words if not word or "config" in word] == passed


@pytest.mark.parametrize("file", ["github.yml", "gitlab.yml"])
def test_the_example_workflows_patch_transformers_and_leave_uvs_cache_alone(tmp_path, file):
    workflow = yaml.safe_load((EXAMPLES / file).read_text())
    if file == "gitlab.yml":
        install = workflow["gate"]["before_script"][-1]
    else:
        install = next(step["run"] for step in workflow["jobs"]["gate"]["steps"] if step.get("name") == "Install")
    patch = tmp_path / "src/openpi/models_pytorch/transformers_replace/models/gemma.py"
    installed, cached = (
        tmp_path / ".venv/lib/python3.11/site-packages/transformers/models/gemma.py",
        tmp_path / "cached",
    )
    for path in (patch, installed):
        path.parent.mkdir(parents=True)
    patch.write_text("patched")
    cached.write_text("stock")
    installed.hardlink_to(cached)
    subprocess.run(["bash", "-ec", f"uv() {{ :; }}\n{install}"], cwd=tmp_path, check=True)
    assert (installed.read_text(), cached.read_text()) == ("patched", "stock")
