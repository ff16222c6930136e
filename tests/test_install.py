"""The wheel, away from the clone."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from command import ROOT

FOLDERS = {"probes": "probes", "fixtures": "probes/fixtures", "tests_behavioral": "probes/tests_behavioral"}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    pytest.importorskip("build")
    folder = tmp_path_factory.mktemp("wheel")
    source = shutil.copytree(ROOT, folder / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.parent.name != "__pycache__"
    }


def test_it_adds_one_import_name_and_leaves_no_file_behind(installed):
    assert [path.name for path in installed.iterdir() if path.suffix != ".dist-info"] == ["probes"]
    assert [path for name, home in FOLDERS.items() for path in files(ROOT / name) - files(installed / home)] == []


def test_it_runs_inside_another_project_and_leaves_that_projects_pytest_alone(installed, probes):
    probes.environment["PYTHONPATH"] = f"{installed}:{ROOT / 'tests'}:{ROOT}"
    (probes.folder / "pytest.ini").write_text("[pytest]\naddopts = -k theirs")
    (probes.folder / "conftest.py").write_text("def pytest_addoption(parser): parser.addoption('--policy')")
    (probes.folder / "test_theirs.py").write_text(
        "import sys\ndef test_theirs():\n"
        "    assert {name for name in sys.modules if name.startswith('probes')} == {'probes', 'probes.lost_ini'}\n"
    )
    probes("init")
    run = probes.run("-m", "h1", "-v", swap=1)
    assert (run.status, run.verdicts) == (0, {"h1.camera_swap": "pass"})
    assert f"rootdir: {installed}" in run.output
    assert "warning" not in run.output
    assert probes("-q", program=("pytest",)).output.splitlines()[-1].startswith("1 passed in")
