"""The hub's own client, against a stand-in for the hub on the loopback interface."""

import json
import os
import subprocess
import sys
import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import lerobot_files
import numpy as np
import pytest

from probes.data import network
from probes.data.episodes import encode_png
from probes.support.errors import SetupError
from probes.support.hashing import files_digest

TREE, FILES = "/api/datasets/lab/arm/tree/main", "/datasets/lab/arm/resolve/main/"
READ = """
import sys
from probes.data.episodes import Selection, decode_image
from probes.data.formats import open_dataset
from probes.support.hashing import digest
dataset = open_dataset(sys.argv[1])
selection = Selection(("action",), ("left", "right", "top"))
episodes = dataset.episodes(0, lambda name: int(name) < int(sys.argv[2]), selection)
frames = [images for episode in episodes for images in episode.frames([0, 3, 6, 9, 11]).values()]
print(dataset.fingerprint, digest([decode_image(image) for images in frames for image in images]))
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests.append(path)
        if status := next((hub.refusals.pop(end) for end in list(hub.refusals) if path.endswith(end)), None):
            return self.answer(status, b"{}", {"Retry-After": "1"})
        if path == "/api/datasets/lab/arm":
            return self.answer(200, b'{"id": "lab/arm"}')
        place = hub.folder / path.removeprefix(TREE).removeprefix(FILES).lstrip("/")
        if not place.exists():
            return self.answer(404, b"{}", {"X-Error-Code": "EntryNotFound"})
        if path.startswith(TREE):
            return self.answer(200, json.dumps([self.entry(child) for child in place.iterdir()]).encode())
        start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        with place.open("rb") as file:
            file.seek(start)
            return self.answer(206, file.read(end + 1 - start))

    def entry(self, path):
        content = sorted(file for file in (path, *path.rglob("*")) if file.is_file())
        kind, name = "file" if path.is_file() else "directory", str(path.relative_to(self.server.folder))
        return {"type": kind, "path": name, "size": path.stat().st_size, "oid": files_digest(content)}

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.requests, server.refusals = tmp_path / "arm", [], {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def read(hub, episodes=100, address="hf://lab/arm"):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(hub.folder.parent / "home")}
    environment |= {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-c", READ, str(address), str(episodes)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def write(hub, count, version="v2.1", video="h264"):
    noise = np.random.default_rng(0).integers(256, size=(count + 12, 48, 64, 3), dtype=np.uint8)
    images = [encode_png(pixels) for pixels in noise]
    cameras = [dict.fromkeys(("left", "right", "top"), images[first : first + 12]) for first in range(count)]
    episodes = [{"action": np.zeros((12, 6))} | each for each in cameras]
    return lerobot_files.write_columns(hub.folder, episodes, version, video, per_file=50)


@pytest.mark.parametrize(
    ("version", "video", "most"), [("v2.1", "h264", 450), ("v3.0", "h264", 150), ("v2.1", None, 150)]
)
@pytest.mark.slow
def test_100_episodes_of_three_cameras_take_hundreds_of_requests(hub, monkeypatch, version, video, most):
    monkeypatch.setattr(lerobot_files, "_CHUNKS_SIZE", 1000)
    write(hub, 100, version, video)
    remote, local = read(hub), read(hub, address=hub.folder)
    assert (remote.returncode, remote.stderr) == (0, "")
    assert remote.stdout.split()[1] == local.stdout.split()[1]
    assert len(hub.requests) < most


def test_a_change_outside_meta_is_noticed_without_listing_its_folder(hub):
    path = write(hub, 2) / "data/chunk-000/episode_000001.parquet"
    before = read(hub, 0).stdout
    assert read(hub, 0).stdout == before
    path.write_bytes(path.read_bytes()[::-1])
    assert read(hub, 0).stdout not in (before, "")
    assert not [request for request in hub.requests if request.startswith(f"{TREE}/data")]


def test_a_busy_hub_is_waited_out_at_every_kind_of_request(hub):
    write(hub, 1)
    expected = read(hub).stdout
    hub.refusals = {"lab/arm": 429, "main/meta": 503, "info.json": 429, ".parquet": 500, ".mp4": 429}
    run = read(hub)
    assert (run.returncode, run.stdout, hub.refusals) == (0, expected, {})
    assert run.stderr.count("Waiting 1 s to fetch hf://datasets/lab/arm/") >= 3


@pytest.mark.parametrize("end", ["main/meta", "info.json", ".parquet", ".mp4"])
def test_a_refusal_is_neither_damage_nor_a_missing_dataset(hub, end):
    write(hub, 1)
    hub.refusals = {end: 403}
    message = read(hub).stderr.splitlines()[-1]
    assert "cannot be fetched" in message
    assert "damaged" not in message


@pytest.mark.parametrize(
    ("header", "pauses"),
    [
        ("250", [250, 250]),
        ("9999", []),
        (formatdate(400, usegmt=True), [400]),
        ("", [1, 1, 2, 4, 8, 16, 32, *[60] * 8]),
    ],
)
def test_the_wait_follows_retry_after_and_is_bounded(monkeypatch, capsys, header, pauses):
    def request():
        error = OSError("429")
        error.response = SimpleNamespace(status_code=429, headers={"Retry-After": header})
        raise error

    slept = []
    monkeypatch.setattr(network, "time", SimpleNamespace(sleep=slept.append, time=lambda: 0))
    with pytest.raises(SetupError, match=r"limits requests.*Try again later"):
        network.patiently(request, "hf://lab/arm")
    assert (slept, capsys.readouterr().err.count("Waiting")) == (pauses, len(pauses))
