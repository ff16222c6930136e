import site
from importlib.metadata import distributions
from pathlib import Path


def test_installing_the_project_moved_no_pin():
    lines = Path(__file__).with_name("pins.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    installed = {name: next(distributions(name=name, path=site.getsitepackages())).version for name in pins}
    assert installed == pins
