"""`probes register`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from probes.registration.files import FILE_NAME, read_template
from probes.registration.lock import as_locked, lock_path, read_lock, write_lock
from probes.support.errors import SetupError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, default=Path(FILE_NAME), help="default: %(default)s")
    parser.add_argument("--force", action="store_true", help="replace an earlier lock")


def main(arguments: Namespace) -> None:
    template, file = read_template(arguments.file), lock_path(arguments.file)
    lock = None if arguments.force else read_lock(arguments.file)
    if lock and (changed := lock.changes(as_locked(template))):
        raise SetupError(f"{file} locks another registration: {', '.join(changed)} changed. --force replaces it.")
    lock = lock or write_lock(template)
    print(f"{lock.sha256} is locked in {file}. Commit it, with the registration and the probes, before the first run.")
