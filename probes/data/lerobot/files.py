"""One message for whatever keeps a file from being read, and JSON Lines."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from probes.data.lerobot.info import Model, understood
from probes.data.location import Location
from probes.support.errors import SetupError, one_line


@contextmanager
def reading(file: Location) -> Iterator[None]:
    """Turn a failure to open or decode a file into one message that names it.

    It says that the file is damaged, so what a whole file holds is judged outside it. The network's failures have
    their own messages.
    """
    try:
        yield
    except (SetupError, MemoryError):
        raise
    except FileNotFoundError as error:
        raise SetupError(f"{file} is missing. Copy or download the whole dataset again.") from error
    except PermissionError as error:
        raise SetupError(f"{file} cannot be read ({one_line(error)}). Ask for the right to read it.") from error
    except Exception as error:  # pyarrow, av and Pillow share no narrower class
        raise SetupError(
            f"{file} cannot be read ({one_line(error)}). "
            "It is cut short or damaged: copy it again (in a git clone, with `git lfs pull`)."
        ) from error


def read_lines(file: Location, model: type[Model]) -> list[Model]:
    """A `model` for each line that is not blank."""
    with reading(file):
        content = file.read_bytes()
        lines = content.decode(json.detect_encoding(content)).split("\n")
    rows = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except json.JSONDecodeError as error:
            raise SetupError(
                f"{file}, line {number}, is not one JSON value ({error.msg}, at column {error.colno}). "
                "If the file is cut short, copy it again; if it was edited, mend that line."
            ) from error
        rows.append(understood(model, value, f"{file}, line {number}"))
    return rows
