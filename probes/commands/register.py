"""`probes register`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from probes.registration.files import FILE_NAME, load_registration
from probes.registration.lock import changes_since_lock, lock_path, write_lock
from probes.support.errors import SetupError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, default=Path(FILE_NAME), help="default: %(default)s")
    parser.add_argument("--force", action="store_true", help="replace an earlier lock")


def main(arguments: Namespace) -> None:
    registration, lock = load_registration(arguments.file), lock_path(arguments.file)
    changed = None if arguments.force else changes_since_lock(registration, arguments.file)
    if changed:
        raise SetupError(f"{lock} locks another registration: {', '.join(changed)} changed. --force replaces it.")
    if changed is None:
        write_lock(registration, arguments.file)
    print(f"{registration.sha256} is locked in {lock}. Commit both files before the first run.")
