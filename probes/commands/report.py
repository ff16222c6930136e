"""`probes report`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from probes.record import EXAMPLES, RESULTS, Examples, Results, read
from probes.report.files import write_reports


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="the --out of an earlier run")


def main(arguments: Namespace) -> None:
    folder = arguments.folder
    examples = read(Examples, folder / EXAMPLES) if (folder / EXAMPLES).exists() else Examples()
    write_reports(read(Results, folder / RESULTS), examples, folder)
    print(f"Wrote {folder / 'report.html'}")
