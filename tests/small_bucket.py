"""A stand-in for Google Cloud Storage on loopback, which the real gcsfs talks to."""

import base64
import itertools
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import fsspec
import gcsfs
import google_crc32c


class Store:
    def __init__(self):
        self.objects, self.sent, self._generations = {}, [], itertools.count(1)
        self.refuses = False
        self.on_read = lambda name, content: content  # None refuses the read

    def put(self, address, files):
        for name, content in files.items():
            self.objects[f"{address.removeprefix('gs://')}/{name}"] = (content, next(self._generations))

    def described(self, path):
        content, generation = self.objects[path]
        checksum = base64.b64encode(google_crc32c.Checksum(content).digest()).decode()
        return {"name": path.partition("/")[2], "size": len(content), "generation": generation, "crc32c": checksum}

    def answer(self, url, wanted):
        bucket, _, name = url.path.partition("/b/")[2].partition("/o")
        path, query = bucket + unquote(name), dict(parse_qsl(url.query))
        if self.refuses:
            return 403, {"error": {"message": "refused"}}
        if not name.strip("/"):
            return 200, self.listed(bucket, query.get("prefix", ""), "delimiter" in query)
        if path not in self.objects:
            return 404, {}
        if query.get("alt") != "media":
            return 200, self.described(path)
        start, end = map(int, wanted.removeprefix("bytes=").split("-"))
        if (piece := self.on_read(path, self.objects[path][0][start : end + 1])) is None:
            return 403, {"error": {"message": "refused"}}
        self.sent.append((path, len(piece)))
        return 206, piece

    def listed(self, bucket, prefix, by_folder):
        rests = {
            path: path[len(f"{bucket}/{prefix}") :] for path in self.objects if path.startswith(f"{bucket}/{prefix}")
        }
        deeper = {path: f"{prefix}{rest.split('/')[0]}/" for path, rest in rests.items() if by_folder and "/" in rest}
        items = [self.described(path) for path in rests if path not in deeper]
        return {"kind": "storage#objects", "items": items, "prefixes": sorted(set(deeper.values()))}


@contextmanager
def serving():
    store = Store()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = store.answer(urlsplit(self.path), self.headers["Range"])
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:

        class Local(gcsfs.GCSFileSystem):
            def __init__(self, **_):
                super().__init__(token="anon", endpoint_url=f"http://127.0.0.1:{server.server_port}")

        fsspec.register_implementation("gs", Local, clobber=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield store
        server.shutdown()
