"""From `--policy` to a PolicySource, through the registry of families."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from probes.policies.devices import share_the_gpu
from probes.policies.family import Family, OpenOptions
from probes.policies.lerobot.source import LEROBOT
from probes.policies.openpi.source import OPENPI
from probes.policies.own import OWN
from probes.policies.protocol import Policy, PolicySource
from probes.policies.remote.source import SERVER
from probes.support.cache import Cache
from probes.support.errors import BrokenPolicyError, SetupError

# The first that recognises a spec opens it. openpi's takes whatever is left, and says what is wrong with it.
# `session` adds the demo's.
_FAMILIES = [SERVER, OWN, LEROBOT, OPENPI]


def register(family: Family) -> None:
    """Add a family, which is asked before all the others."""
    _FAMILIES.insert(0, family)


def family_of(spec: str) -> Family:
    return next(family for family in _FAMILIES if family.recognises(spec))


def family_named(kind: str) -> Family:
    """The family of a source or of a stored policy. One that is not registered here counts as the user's own."""
    for family in _FAMILIES:
        if family.name == kind:
            return family
    return OWN


def open_source(
    spec: str, config: str | None, cache: Cache, *, engine: bool = True, trust_remote_code: bool = False
) -> PolicySource:
    share_the_gpu()
    source = family_of(spec).open(spec, OpenOptions(cache, config, engine, trust_remote_code))
    return replace(source, options=_config_option(spec, config), is_trusted=trust_remote_code)


def open_sources(
    specs: Sequence[str],
    configs: Sequence[str],
    cache: Cache,
    *,
    engine: bool,
    sweep: bool = False,
    trust_remote_code: bool = False,
) -> list[PolicySource]:
    """Sources with distinct names. In a `sweep` a training run gives all its steps, and a damaged one is kept."""
    sources = []
    for given, config in zip(specs, _configs_of(specs, configs), strict=True):
        steps = family_of(given).steps(given) if sweep else []
        for spec in steps or [given]:
            try:
                sources.append(open_source(spec, config, cache, engine=engine, trust_remote_code=trust_remote_code))
            except SetupError as error:
                if not (sweep and _may_be_damaged(spec)):
                    raise
                sources.append(_damaged(spec, config, str(error)))
    return _named_apart(sources)


def default_dataset(sources: Sequence[PolicySource]) -> str | None:
    """The dataset that these policies ask for when none is named, or None if they ask for none."""
    trained_on = set()
    for source in sources:
        if family_named(source.kind).names_its_dataset:
            trained_on.add(source.training.dataset if source.training else None)
    if len(trained_on) > 1 or None in trained_on:
        raise SetupError("The dataset cannot be told from the checkpoint's train_config.json. Give --dataset.")
    if trained_on:
        return trained_on.pop()
    defaults = {family_named(source.kind).dataset for source in sources}
    return defaults.pop() if len(defaults) == 1 else None


def _configs_of(specs: Sequence[str], configs: Sequence[str]) -> list[str | None]:
    """Each policy's config. One is given once for all, once a policy, or once an openpi checkpoint."""
    if not configs:
        return [None] * len(specs)
    takers = [index for index, spec in enumerate(specs) if family_of(spec).takes_config]
    if not takers:
        raise SetupError(
            "--openpi-config is for an openpi checkpoint, and no --policy is one. "
            "Leave it out, or give the checkpoint as --policy."
        )
    if len(configs) == len(specs):
        return list(configs)
    if len(configs) == 1:
        config_at = dict.fromkeys(takers, configs[0])
    elif len(configs) == len(takers):
        config_at = dict(zip(takers, configs, strict=True))
    else:
        raise SetupError(f"Give --openpi-config once, or once a policy; not {len(configs)} times for {len(specs)}.")
    return [config_at.get(index) for index in range(len(specs))]


def _config_option(spec: str, config: str | None) -> tuple[str, ...]:
    if config and family_of(spec).takes_config:
        return ("--openpi-config", config)
    return ()


def _may_be_damaged(spec: str) -> bool:
    """Whether it is a folder, or a step that has just gone. Anything else that fails to open was mistyped."""
    return Path(spec).absolute().name.isdecimal() or Path(spec).expanduser().is_dir()


def _damaged(spec: str, config: str | None, problem: str) -> PolicySource:
    """A source that says what is wrong with it when it is loaded."""

    def load() -> Policy:
        raise BrokenPolicyError(problem)

    parts = [part for part in Path(spec).absolute().parts if part != "checkpoints"]
    name = "/".join(parts[-2:]) if parts[-1].isdecimal() else parts[-1]
    return PolicySource(name, OWN.name, spec, load, lambda: None, options=_config_option(spec, config))


def _named_apart(sources: list[PolicySource]) -> list[PolicySource]:
    seen = Counter[str]()
    named = []
    for source in sources:
        seen[source.name] += 1
        if seen[source.name] == 1:
            named.append(source)
        else:
            named.append(replace(source, name=f"{source.name}#{seen[source.name]}"))
    return named
