"""`--policy ws://`, against `probes serve` and against servers that misbehave. All are on loopback."""

import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from websockets.sync.server import serve

from probes.policies.remote import client, wire
from probes.support.errors import SetupError


@contextmanager
def mock(handler):
    with serve(handler, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}"


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(client, "PAUSES", (0, 0))


def test_a_served_policy_gets_the_local_figures_and_is_cached_under_its_name(probes):
    local = probes.run("-m", "h1", swap=1)
    probes.count("infer")
    with probes.served(swap=1) as address:
        remote = [probes.run("-m", "h1", "--policy", address) for _ in range(2)]
    assert remote[1].figures == local.figures
    assert "holding constructed:policy" in remote[1].output
    assert probes.count("infer") == 408 * 4


def test_a_server_that_cannot_say_what_it_holds_is_asked_again(probes):
    with probes.served("constructed:unnamed") as address:
        assert [probes.run("-m", "preflight", "--policy", address).status for _ in range(2)] == [0, 0]
    assert probes.count("infer") == 2 * 39 * 4


def test_the_api_key_comes_from_the_environment(probes, monkeypatch):
    probes.environment["PROBES_API_KEY"] = "sesame"
    with probes.served() as address:
        with pytest.raises(SetupError, match="401"):
            client.Client(address)
        monkeypatch.setenv("PROBES_API_KEY", "sesame")
        assert client.Client(address).noise_shape == (15, 32)


def test_a_server_that_comes_back_with_another_policy_is_refused(probes):
    with probes.served() as address:
        connected = client.Client(address)
    with pytest.raises(SetupError, match="does not answer"):
        connected.infer({})
    with probes.served(port=address.rpartition(":")[2], swap=2), pytest.raises(SetupError, match="another policy"):
        connected.infer({})


def test_a_dropped_connection_is_tried_again():
    connections = []

    def flaky(connection):
        connections.append(connection)
        connection.send(wire.pack({}))
        for _ in connection:
            if len(connections) < 3:
                return
            connection.send(wire.pack({"actions": np.ones((15, 8))}))

    with mock(flaky) as address:
        connected = client.Client(address)
        assert connected.infer({})["actions"].sum() == 120
        connected.close()
    assert (connected.noise_shape, len(connections)) == (None, 3)


def test_a_silent_server_meets_the_time_limit(monkeypatch):
    monkeypatch.setenv("PROBES_SERVER_TIMEOUT", "0.1")
    with mock(lambda connection: (connection.send(wire.pack({})), time.sleep(1))) as address:  # noqa: SIM117
        with pytest.raises(SetupError, match=r"no actions in 0\.1 s"):
            client.Client(address).infer({})


@pytest.mark.parametrize("seconds", ["soon", "0", "-1", "inf", "nan"])
def test_a_time_limit_that_is_no_length_of_time_is_refused(monkeypatch, seconds):
    monkeypatch.setenv("PROBES_SERVER_TIMEOUT", seconds)
    with mock(lambda connection: connection.send(wire.pack({}))) as address:  # noqa: SIM117
        with pytest.raises(SetupError, match="must be a number of seconds"):
            client.Client(address)


def test_a_servers_traceback_is_cut_to_its_last_line():
    def failing(connection):
        connection.send(wire.pack({}))
        for _ in connection:
            connection.send("Traceback (most recent call last):\n  ...\nValueError: no state\n")

    with mock(failing) as address, pytest.raises(RuntimeError, match=r"answered: 'ValueError: no state'$"):
        client.Client(address).infer({})


def test_something_else_on_the_port_is_named():
    with mock(lambda connection: connection.send("hello")) as address, pytest.raises(SetupError, match="protocol"):
        client.Client(address)


def test_the_wire_carries_no_objects():
    with pytest.raises(ValueError, match=r"(?i)object"):
        wire.unpack(wire.pack({b"__ndarray__": True, b"dtype": "|O", b"shape": [1], b"data": bytes(8)}))
