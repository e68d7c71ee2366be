"""Downloads, against a hub of our own on loopback."""

import hashlib
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from benchmarks.servers import wait_for
from tests.helpers import CHART, QUICK, docowl, error_of, sse_events

COMMIT = "a" * 40


@pytest.fixture
def hub(tiny, tmp_path):
    files = {path.name: path.read_bytes() for path in tiny.iterdir()} | {"modeling.py": b"1 / 0"}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = urlsplit(self.path).path
            if "/resolve/" in path:
                body = files[path.rpartition("/")[2]]
            elif "/tree/" in path:
                entries = [
                    {"type": "file", "path": n, "size": len(x), "oid": hashlib.sha1(x).hexdigest()}
                    for n, x in files.items()
                ]
                body = json.dumps(entries).encode()
            else:
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "some/tiny", "sha": COMMIT, "siblings": siblings}).encode()
            self.send_response(200)
            self.send_header("content-length", str(len(body)))
            self.send_header("etag", hashlib.sha1(body).hexdigest())
            self.send_header("x-repo-commit", COMMIT)
            self.end_headers()
            return body

        def do_GET(self):
            body = self.do_HEAD()
            if ".safetensors" in self.path:
                time.sleep(1)
                body = body[: len(body) // 2] if server.cuts_weights else body
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.cuts_weights = False
        server.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_interrupted_download_says_so_and_is_finished_later(start, hub, tmp_path):
    hub.cuts_weights = True
    server = start("serve", *QUICK, "--model", "some/tiny", env=hub.env)
    events = sse_events(server.ask(CHART, stream=True))
    assert "downloading" in [event.get("stage") for _, event in events]
    assert "could not be downloaded" in events[-1][1]["error"]["message"]
    hub.cuts_weights = False
    wait_for(lambda: server.ask(CHART, max_tokens=1).is_success)
    assert not list(tmp_path.rglob("modeling.py"))


def test_a_pulled_model_works_with_the_hub_gone(start, hub):
    assert docowl("pull", "some/tiny", env=os.environ | hub.env).stdout.strip().endswith(COMMIT)
    hub.shutdown()
    hub.server_close()
    server = start("serve", *QUICK, "--model", "some/tiny", "--model", "some/other", env=hub.env)
    assert server.ask(CHART, max_tokens=1).is_success
    assert "some/other is not a folder" in error_of(server.ask(CHART, model="other"))[2]
