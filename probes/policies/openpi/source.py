"""An openpi checkpoint as a `PolicySource`."""

from functools import cache as remembered
from importlib.util import find_spec
from types import ModuleType

from probes.policies.family import Family, OpenOptions, numbered_steps
from probes.policies.imports import source_of
from probes.policies.openpi import downloads
from probes.policies.openpi.checkpoint import locate
from probes.policies.openpi.files import checkpoint_files
from probes.policies.openpi.identity import fingerprint, known_of
from probes.policies.protocol import PolicySource
from probes.support.errors import SetupError, needing


def checkpoint_source(spec: str, options: OpenOptions) -> PolicySource:
    cache, engine = options.cache, options.engine
    if spec.startswith("gs://"):
        _require_openpi()  # before the bucket is asked
    checkpoint = locate(spec, options.config)
    _require_openpi()
    return PolicySource(
        name=checkpoint.name,
        kind=OPENPI.name,
        spec=checkpoint.address,
        load=lambda: _heavy("loading").load(checkpoint, cache, engine=engine),
        fingerprint=remembered(lambda: fingerprint(checkpoint, cache, _tokenizers, engine=engine)),
        config=checkpoint.config,
        released=checkpoint.is_released,
        preset=remembered(lambda: known_of(checkpoint.config, cache, "preset", _preset)),
        examine=lambda prompts, states: _heavy("facts").examine(checkpoint, states, prompts),
    )


def _steps(spec: str) -> list[str]:
    if spec.startswith("gs://"):
        return downloads.steps_in(spec.rstrip("/"))
    return numbered_steps(spec)


def _require_openpi() -> None:
    if find_spec("openpi") is None or not (source_of("openpi") / "transforms.py").exists():
        raise SetupError(
            "An openpi checkpoint needs openpi, which is not installed here. Install policy-probes "
            "into openpi's own environment (docs/policies.md), or serve the checkpoint from there."
        )


def _tokenizers(config: str) -> list[str]:
    return _heavy("configs").action_tokenizers(config)


def _preset(config: str) -> str | None:
    return _heavy("configs").preset(config)


def _heavy(name: str) -> ModuleType:
    return needing("openpi", f"{__package__}.{name}", "Run `uv sync --inexact` in its clone.")


OPENPI = Family(
    "openpi",
    recognises=lambda spec: True,
    open=checkpoint_source,
    steps=_steps,
    files=checkpoint_files,
    code=lambda source: source.config,
    takes_config=True,
)
