"""The hub's own client, against a stand-in for the hub on the loopback interface."""

import json
import os
import re
import shutil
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

REQUEST = re.compile(r"(?:/api)?/datasets/lab/arm/(?P<kind>tree|resolve|revision)/(?P<revision>[^/]+)/?(?P<path>.*)")
# The client fixes its addresses when it is imported, so it runs in a process of its own that knows only the stand-in.
CLIENT = """
import contextlib, io, json, sys, types
from huggingface_hub import HfFileSystem, constants, hf_hub_url
from probes.data import network
from probes.data.episodes import Selection, decode_image
from probes.data.formats import open_dataset
from probes.support.hashing import digest
assert hf_hub_url("lab/arm", "file").startswith("http://127.0.0.1:")
network.time = types.SimpleNamespace(sleep=lambda _: None)
for line in sys.stdin:
    address, count, constants.HF_HUB_DOWNLOAD_TIMEOUT = json.loads(line)
    HfFileSystem.clear_instance_cache()
    found = dict.fromkeys(["name", "fingerprint", "frames", "error"], "")
    with contextlib.redirect_stderr(io.StringIO()) as said:
        try:
            dataset = open_dataset(address)
            selection = Selection(("action",), ("left", "right", "top"))
            episodes = dataset.episodes(0, lambda name: int(name) < count, selection)
            frames = [images for episode in episodes for images in episode.frames([0, 3, 6, 9, 11]).values()]
            pixels = [decode_image(image) for images in frames for image in images]
            found |= {"name": dataset.name, "fingerprint": dataset.fingerprint, "frames": digest(pixels)}
        except Exception as error:
            found["error"] = f"{type(error).__name__}: {error}"
    print(json.dumps(found | {"said": said.getvalue()}), flush=True)
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests.append(path)
        if status := next((hub.refusals.pop(end) for end in list(hub.refusals) if path.endswith(end)), None):
            return self.answer(status, b"{}", {"Retry-After": "1"})
        if path == "/api/datasets/lab/arm":
            return self.answer(200, b'{"id": "lab/arm"}')
        if hub.stalls and path.endswith(hub.stalls[0]):
            hub.stalls.pop(0)
            return self.rfile.read(1)  # until the client gives up
        asked = REQUEST.fullmatch(path)
        if asked["revision"] not in hub.revisions:
            return self.answer(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
        if asked["kind"] == "revision":
            return self.answer(200, b'{"id": "lab/arm"}')
        root = hub.revisions[asked["revision"]]
        place = root / asked["path"]
        if not place.exists():
            return self.answer(404, b"{}", {"X-Error-Code": "EntryNotFound"})
        if asked["kind"] == "tree":
            return self.answer(200, json.dumps([self.entry(child, root) for child in place.iterdir()]).encode())
        start, end = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        with place.open("rb") as file:
            file.seek(start)
            return self.answer(206, file.read(end + 1 - start))

    def entry(self, path, root):
        content = sorted(file for file in (path, *path.rglob("*")) if file.is_file())
        kind, name = "file" if path.is_file() else "directory", str(path.relative_to(root))
        return {"type": kind, "path": name, "size": path.stat().st_size, "oid": files_digest(content)}

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.home = tmp_path_factory.mktemp("home")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(server.home)}
        environment |= {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-c", CLIENT], env=environment, **pipes) as server.client:
            yield server
        server.shutdown()


@pytest.fixture
def hub(server, tmp_path):
    server.folder, server.requests, server.refusals, server.stalls = tmp_path / "arm", [], {}, []
    server.revisions = {"main": server.folder}
    shutil.rmtree(server.home / "lerobot", ignore_errors=True)
    return server


def read(hub, address="hf://lab/arm", *, episodes=100, timeout=60, fails=False):
    print(json.dumps([str(address), episodes, timeout]), file=hub.client.stdin, flush=True)
    found = SimpleNamespace(**json.loads(hub.client.stdout.readline()))
    assert bool(found.error) is fails, found.error
    return found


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
    assert read(hub).frames == read(hub, hub.folder).frames
    assert len(hub.requests) < most


def test_a_change_outside_meta_is_noticed_without_listing_its_folder(hub):
    path = write(hub, 2) / "data/chunk-000/episode_000001.parquet"
    before = read(hub, episodes=0).fingerprint
    assert read(hub, episodes=0).fingerprint == before
    path.write_bytes(path.read_bytes()[::-1])
    assert read(hub, episodes=0).fingerprint != before
    assert not [request for request in hub.requests if "/tree/main/data" in request]


def test_a_busy_hub_is_waited_out_at_every_kind_of_request(hub):
    write(hub, 1)
    hub.refusals = {"revision/v3.0": 429, "main/meta": 503, "info.json": 429, ".parquet": 500, ".mp4": 429}
    run = read(hub)
    assert (run.frames, hub.refusals) == (read(hub, hub.folder).frames, {})
    assert run.said.count("Waiting 1 s to fetch hf://datasets/lab/arm") >= 3


@pytest.mark.parametrize(("version", "absent"), [("v3.0", "videos/top"), ("v2.1", "*/*/*000001.parquet")])
def test_the_formats_tag_is_read_and_a_whole_copy_of_lerobots_serves_for_it(hub, tmp_path, version, absent):
    tagged = hub.revisions[version] = write(hub, 2, version).rename(tmp_path / "tagged")
    write(hub, 1)
    expected = read(hub, tagged).frames
    assert read(hub).frames == expected != read(hub, "hf://lab/arm@main").frames

    repository = hub.home / "lerobot/hub/datasets--lab--arm"
    copy = shutil.copytree(tagged, repository / "snapshots/0123abc")
    (repository / "refs").mkdir()
    (repository / "refs" / version).write_text("0123abc")
    hub.requests.clear()
    run = read(hub)
    assert (run.frames, run.name, hub.requests) == (expected, "arm", [])
    next(copy.glob(absent)).rename(tmp_path / "aside")  # as when LeRobot was asked for only a part
    assert read(hub).frames == expected
    assert hub.requests


def test_one_timeout_ends_nothing(hub):
    write(hub, 1)
    hub.stalls = [".mp4"]
    run = read(hub, timeout=1)
    assert (run.frames, hub.stalls) == (read(hub, hub.folder).frames, [])
    assert ".mp4: the request timed out" in run.said


def test_timeouts_are_not_waited_out_for_ever(monkeypatch):
    def request():
        raise OSError("read failed") from TimeoutError()

    slept = []
    monkeypatch.setattr(network, "time", SimpleNamespace(sleep=slept.append))
    with pytest.raises(SetupError, match=r"cannot be fetched.*Check the connection"):
        network.patiently(request, "hf://lab/arm")
    assert slept == [1, 1, 2, 4, 8]


@pytest.mark.parametrize("end", ["main/meta", "info.json", ".parquet", ".mp4"])
def test_a_refusal_is_neither_damage_nor_a_missing_dataset(hub, end):
    write(hub, 1)
    hub.refusals = {end: 403}
    message = read(hub, fails=True).error
    assert re.match("SetupError: .*cannot be fetched", message)
    assert ("damaged" in message, hub.refusals) == (False, {})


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
