"""openpi checkpoints. openpi itself is imported only to load or examine one."""

from functools import cache as remembered

from probes.cache import Cache
from probes.policies.openpi.checkpoint import Checkpoint, locate
from probes.policies.openpi.identity import fingerprint, require_openpi
from probes.policies.protocol import CheckpointFacts, Policy, Subject


def subject(spec: str, config: str | None, cache: Cache, *, engine: bool) -> Subject:
    checkpoint: Checkpoint = locate(spec, config)

    def load() -> Policy:
        require_openpi()
        from probes.policies.openpi import loading

        return loading.load(checkpoint, cache, engine=engine)

    def examine(prompts: list[str]) -> CheckpointFacts:
        require_openpi()
        from probes.policies.openpi import loading

        return loading.examine(checkpoint, prompts)

    return Subject(
        name=checkpoint.name,
        kind="openpi",
        spec=checkpoint.address,
        load=load,
        fingerprint=remembered(lambda: fingerprint(checkpoint, cache, engine=engine)),
        config=checkpoint.config,
        released=checkpoint.is_released,
        examine=examine,
    )
