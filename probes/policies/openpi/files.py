"""The files of a checkpoint or a package, wherever symbolic links lead."""

from collections.abc import Iterator
from pathlib import Path

SAFETENSORS = "model.safetensors"
# What inference reads. A training step also holds a large `train_state`.
PARTS = ("params", "assets", SAFETENSORS)


def has_weights(folder: Path) -> bool:
    return (folder / "params").is_dir() or is_pytorch(folder)


def is_pytorch(folder: Path) -> bool:
    return (folder / SAFETENSORS).is_file()


def checkpoint_files(folder: Path) -> list[Path]:
    return sorted(path for part in PARTS for path in files_below(folder / part))


def python_files(root: Path) -> list[Path]:
    """Of a package, or a lone module."""
    return [path for path in files_below(root) if path.suffix == ".py" or path == root]


def files_below(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """In order. Unlike `rglob` it enters linked folders, but not one that it is already in."""
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:
        for child in sorted(path.iterdir()):
            yield from files_below(child, (*above, real))
