"""What may import what."""

import ast
import re
import subprocess
import sys

from command import ROOT

# In the order that data takes. The gate comes after the record, since its baseline is one.
ORDER = """support robots registration data conditions policies predictions analysis record tolerance checks gate
    report demo session commands released"""
STEPS = ORDER.split()


def imports(path):
    """Each in full, those inside functions too: `from a import b` gives `a.b`."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "needing", "require")):
            yield from (given.value for given in node.args if isinstance(given, ast.Constant))


LIBRARY = {
    path.relative_to(ROOT).with_suffix("").parts: [name.split(".") for name in imports(path)]
    for path in (ROOT / "probes").rglob("*.py")
}


def importers(word):
    return {".".join(module) for module, names in LIBRARY.items() if any(word in name for name in names)}


def test_the_library_imports_neither_the_fixtures_nor_the_suite():
    assert importers("fixtures") == importers("tests_behavioral") == set()
    assert importers("pytest") == {"probes.lost_ini", "probes.commands.run", "probes.commands.rig"}


def test_no_step_imports_a_later_one():
    assert {module[1] for module in LIBRARY} == {*STEPS, "__init__", "__main__", "lost_ini"}
    backwards = [
        (".".join(module), ".".join(name))
        for module, names in LIBRARY.items()
        if module[1] in STEPS
        for name in names
        if name[0] == "probes" and name[1] in STEPS[STEPS.index(module[1]) + 1 :]
    ]
    assert backwards == []


def test_imports_inside_functions_and_by_name_are_seen(tmp_path):
    (tmp_path / "it.py").write_text("def it():\n from a import b\n import c\n importlib.import_module('d.e')")
    assert set(imports(tmp_path / "it.py")) == {"a.b", "c", "d.e"}


def test_only_the_robots_import_droids_modules():
    own = {module[-1] for module in LIBRARY if module[1] == "robots" and module[-1].startswith("droid")}
    files = [path for folder in ("probes", "fixtures", "tests_behavioral") for path in (ROOT / folder).rglob("*.py")]
    importing = {path for path in files for name in imports(path) if own & set(name.split("."))}
    assert {path.parent.name for path in importing} == {"robots"}


def test_the_plugin_decides_nothing():
    """Exit statuses of verdicts, and margins, belong to the library."""
    code = "\n".join(path.read_text() for path in (ROOT / "fixtures").glob("*.py"))
    assert re.findall(r"\.margin\b|undecided_blocks|\.advisory\b|Reason\.", code) == []


def test_a_cached_study_imports_no_model_and_no_reader(probes):
    probes.run("--episodes", 2)
    probes.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.rpartition("|")[2].strip() for line in probes.run("--episodes", 2).output.splitlines()}
    assert "probes.analysis.study" in imported
    assert not imported & {"jax", "tensorflow", "openpi", "ray", "av"}


def test_reports_import_no_model_and_no_pytest():
    code = "import sys, probes.report.files; print(*{'jax', 'pytest', 'probes.fixtures'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_only_the_robots_know_droids_cameras_and_sizes():
    """Elsewhere 7, 8 or 15 may stand only in a constant, whose name says what it is."""
    allowed = ("probes/robots/", "probes/demo/", "probes/policies/openpi/", "probes/released/")
    files = [path for folder in ("probes", "fixtures", "tests_behavioral") for path in (ROOT / folder).rglob("*.*")]
    files = [
        p for p in files if p.parent.name != "__pycache__" and not p.relative_to(ROOT).as_posix().startswith(allowed)
    ]
    named = re.compile(r"(?i:exterior|wrist)|joint_(velocity|position(?!s)|\d)|steps_8|\b(JOINTS|CHUNK)\b")
    found = [(path.name, match[0]) for path in files for match in named.finditer(path.read_text())]
    trees = [(path, ast.parse(path.read_text())) for path in files if path.suffix == ".py"]
    code = [(path, part) for path, tree in trees for part in tree.body if not isinstance(part, ast.Assign)]
    numbers = [(path, node) for path, part in code for node in ast.walk(part) if isinstance(node, ast.Constant)]
    found += [(path.name, node.value) for path, node in numbers if type(node.value) is int and node.value in (7, 8, 15)]
    assert found == []


def test_a_packages_init_file_holds_only_a_docstring_and_exports():
    for path in (ROOT / "probes").glob("*/**/__init__.py"):
        kinds = {type(node) for node in ast.parse(path.read_text()).body}
        assert kinds <= {ast.Expr, ast.ImportFrom, ast.Assign}, path
