"""`probes init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from probes.registration.files import FILE_NAME, suite_folder
from probes.support.cache import write_atomically
from probes.support.errors import SetupError

_CLAIM = """
# Your own claims. This one's test is in probe_dim_lights.py.

[claims.lighting.dim_lights]
claim = "Dimming the lights by half moves the actions less than the sampling noise does."
title = "Dim lights are almost free"
condition = "dim_lights"
pass_below = 1.0
fail_above = 1.0
rule = "passes if the ratio's high < $pass_below; fails if its low > $fail_above"
origin = "An example."
advisory = true
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: this one")


def main(arguments: Namespace) -> None:
    files = {
        arguments.folder / FILE_NAME: (suite_folder() / FILE_NAME).read_bytes() + _CLAIM.encode(),
        arguments.folder / "probe_dim_lights.py": Path(__file__).with_name("probe.py.template").read_bytes(),
    }
    if existing := [str(path) for path in files if path.exists()]:
        raise SetupError(f"Nothing was written, so as not to replace {' and '.join(existing)}.")
    for path, content in files.items():
        write_atomically(path, content)
        print(f"Wrote {path}")
    print("Edit the registration, lock it with `probes register`, and run the study there with `probes run`.")
