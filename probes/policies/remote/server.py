"""`probes serve`: any policy behind openpi's protocol, with the noise honoured and the checkpoint named."""

import hmac
import os
import threading
from contextlib import suppress
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from probes.policies.protocol import PolicySource, PolicyTraits, infer
from probes.policies.remote import wire
from probes.support.errors import SetupError, one_line


def open_server(source: PolicySource, host: str, port: int) -> Server:
    fingerprint, policy, one_at_a_time = source.fingerprint(), source.load(), threading.Lock()
    about = PolicyTraits.of(policy, source.name)
    greeting = wire.Greeting(
        name=source.name,
        fingerprint=fingerprint,
        noise_shape=about.noise_shape,
        device=about.device,
        history=about.history,
    )

    def answer(message: bytes) -> bytes | str:
        try:
            observation = wire.unpack(message)
            noise = observation.pop(wire.NOISE, None)
            with one_at_a_time:
                return wire.pack({"actions": infer(policy, observation, noise)})
        except Exception as error:  # in openpi's protocol, text is an error
            return one_line(error)

    def converse(connection: ServerConnection) -> None:
        with suppress(ConnectionClosed):
            connection.send(wire.pack({wire.GREETING: greeting.model_dump()}))
            while True:
                connection.send(answer(connection.recv(decode=False)))

    try:
        return serve(
            converse,
            host,
            port,
            process_request=_authorise,
            origins=[None],  # a web page in the user's browser sends an origin; a client sends none
            compression=None,
            max_size=wire.MAX_BYTES,
            ping_interval=None,
        )
    except (OSError, OverflowError) as error:
        raise SetupError(f"Cannot listen on {host}:{port} ({one_line(error)}). Choose another --port.") from error


def _authorise(connection: ServerConnection, request: Request) -> Response | None:
    key = os.environ.get(wire.API_KEY_VARIABLE)
    given = request.headers.get("Authorization", "")
    if key and not hmac.compare_digest(given.encode(errors="replace"), f"Api-Key {key}".encode()):
        return connection.respond(HTTPStatus.UNAUTHORIZED, "Wrong API key\n")
    return None
