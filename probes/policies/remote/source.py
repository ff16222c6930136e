"""A server's address as a `PolicySource`."""

from functools import cache as remembered

from probes.policies.family import Family, OpenOptions
from probes.policies.protocol import PolicySource
from probes.support.hashing import digest


def is_server(spec: str) -> bool:
    return spec.startswith(("ws://", "wss://"))


def server_source(address: str, options: OpenOptions) -> PolicySource:
    from probes.policies.remote.client import Client

    client = remembered(lambda: Client(address))

    def fingerprint() -> str | None:
        greeting = client().greeting
        return digest("served", greeting.fingerprint) if greeting and greeting.fingerprint else None

    return PolicySource(address, SERVER.name, address, client, fingerprint)


SERVER = Family("server", is_server, server_source, is_remote=True)
