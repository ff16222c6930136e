"""A policy behind a websocket: openpi's own server, or `probes serve`."""

import math
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.sync.client import connect

from probes.policies.protocol import Observation
from probes.policies.remote import wire
from probes.support.errors import SetupError, one_line

CONNECT_SECONDS = 10
PAUSES = (1, 2, 4)  # seconds before each new try
TIMEOUT_VARIABLE = "PROBES_SERVER_TIMEOUT"


class Client:
    def __init__(self, address: str) -> None:
        self._address = address
        self._timeout = _reply_seconds()
        self._open = ExitStack()
        self._connection: Any = None
        self.greeting = self._patiently(self._connect)
        self.close()
        # A server that does not say that it honours noise ignores it, as openpi's does.
        self.noise_shape = self.greeting.noise_shape if self.greeting else None
        self.history = self.greeting.history if self.greeting else 1
        self.engine = f"`probes serve` holding {self.greeting.name}" if self.greeting else "stock server"
        self.device = self.greeting.device if self.greeting else "not stated"

    def infer(self, obs: Observation, *, noise: np.ndarray | None = None) -> dict[str, Any]:
        message = wire.pack(obs if noise is None else obs | {wire.NOISE: noise})
        reply = self._patiently(lambda: self._ask(message))
        if isinstance(reply, str):  # a traceback, after which openpi's server hangs up
            self.close()
            last_line = reply.strip().rpartition("\n")[2]
            raise RuntimeError(f"the server at {self._address} answered: {last_line!r}")
        return wire.unpack(reply)

    def close(self) -> None:
        self._open.close()
        self._connection = None

    def _patiently(self, attempt: Callable[[], Any]) -> Any:
        for pause in (*PAUSES, None):
            try:
                return attempt()
            except (OSError, WebSocketException) as error:
                self.close()
                if pause is None or isinstance(error, InvalidStatus | InvalidURI):
                    raise SetupError(
                        f"The server at {self._address} does not answer ({one_line(error)}). Start it, check the "
                        f"address and ${wire.API_KEY_VARIABLE}, and run the same command again."
                    ) from error
                time.sleep(pause)

    def _ask(self, message: bytes) -> str | bytes:
        if self._connection is None and self._connect() != self.greeting:
            self.close()
            raise SetupError(f"The server at {self._address} came back with another policy. Run again.")
        self._connection.send(message)
        try:
            return self._connection.recv(self._timeout)
        except TimeoutError as error:
            self.close()
            raise SetupError(
                f"The server at {self._address} gave no actions in {self._timeout:g} s. "
                f"If it is that slow, set ${TIMEOUT_VARIABLE} to more seconds."
            ) from error

    def _connect(self) -> wire.Greeting | None:
        """Open a connection, and give what the server says that it holds."""
        key = os.environ.get(wire.API_KEY_VARIABLE)
        self._connection = self._open.enter_context(
            connect(
                self._address,
                additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
                open_timeout=CONNECT_SECONDS,
                close_timeout=1,
                ping_interval=None,  # openpi's server answers no ping while it compiles
                compression=None,
                max_size=wire.MAX_BYTES,
            )
        )
        try:
            said = wire.unpack(self._connection.recv(CONNECT_SECONDS)).get(wire.GREETING)
            return None if said is None else wire.Greeting.model_validate(said)
        except (AttributeError, TypeError, ValueError) as error:
            self.close()
            raise SetupError(
                f"{self._address} does not speak openpi's protocol ({one_line(error)}). "
                "Check the port, or start the server with `probes serve`."
            ) from error


def _reply_seconds() -> float:
    given = os.environ.get(TIMEOUT_VARIABLE, "300")
    with suppress(ValueError):
        if 0 < float(given) < math.inf:
            return float(given)
    raise SetupError(f"${TIMEOUT_VARIABLE} must be a number of seconds above 0, such as 600, and is {given!r}.")
