"""`probes cache`."""

import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from probes.policies.protocol import PolicyTraits
from probes.support.cache import Cache
from probes.support.text import printable

KINDS = {
    "predictions": "predictions",
    "states": "sampled states",
    "demo": "demo weights",
    "compiled": "compiled programs",
    "digests": "checkpoint digests",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    parser.add_argument("kind", nargs="?", choices=list(KINDS), help="default: all")
    parser.add_argument("--prediction-cache", metavar="DIR")


def main(arguments: Namespace) -> None:
    cache = Cache.at(arguments.prediction_cache)
    print(cache.folder)
    # Only our own folders are ever removed: the cache may have been pointed at one that holds other things.
    for kind in [arguments.kind] if arguments.kind else KINDS:
        folder = (cache / kind).folder
        print(f"{_size(folder)}  {KINDS[kind]}{', cleared' if arguments.action == 'clear' else ''}")
        if arguments.action == "clear":
            shutil.rmtree(folder, ignore_errors=True)
        elif kind == "predictions":
            for entry in sorted(folder.glob("*/about")):
                _show_policy(Cache(entry.parent))


def _show_policy(store: Cache) -> None:
    if stored := store.get("about"):
        about = PolicyTraits.model_validate_json(stored)
        policy = f"{store.folder.name[:12]} {about.name} ({about.engine}, {about.device})"
        print(f"{_size(store.folder)}    {printable(policy)}")


def _size(folder: Path) -> str:
    sizes = [path.stat().st_size for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]
    return f"{sum(sizes) / 1e6:9.1f} MB {len(sizes):7} files"
