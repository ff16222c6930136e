"""openpi's own server and client, against ours."""

import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from openpi_client.websocket_client_policy import WebsocketClientPolicy

SCRIPT = """
import constructed, sys
from openpi.serving.websocket_policy_server import WebsocketPolicyServer
WebsocketPolicyServer(constructed.Policy(own_noise=True, seconds=0.002), "127.0.0.1", int(sys.argv[1])).serve_forever()
"""


@pytest.fixture
def stock(probes):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, "-c", SCRIPT, str(port)], env=probes.environment) as server:
        yield f"ws://127.0.0.1:{port}", server
        server.kill()


def test_what_needs_no_pairing_runs_the_rest_is_skipped_and_nothing_is_kept(probes, stock):
    run = probes.run("--policy", stock[0], "--episodes", 12)
    assert run.status == 0, run.output
    assert (run.verdicts["h1.camera_swap"], run.verdicts["open_loop.mean_action"]) == ("skipped", "pass")
    assert "probes serve" in run.output
    assert not list((probes.folder / "cache").glob("*/predictions"))


def test_a_server_that_stops_in_the_middle_is_one_message(probes, stock):
    words, out = probes.study_arguments("--policy", stock[0])
    process = probes.start("run", *words)
    while process.poll() is None and (not probes.log.exists() or probes.log.stat().st_size < 1000):
        time.sleep(0.01)
    stock[1].kill()
    output = process.communicate()[0]
    assert (process.returncode, output.count("does not answer"), out.exists()) == (4, 1, False)
    assert "Traceback" not in output


def test_openpis_client_can_use_probes_serve(probes, sample):
    with probes.served() as address:
        actions = WebsocketClientPolicy(address).infer(sample.states[0].inputs.observation())["actions"]
    np.testing.assert_allclose(actions, sample.states[0].recorded, atol=1e-6)
