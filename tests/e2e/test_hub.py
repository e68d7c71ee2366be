"""Downloads, against a hub of our own on loopback."""

import hashlib
import json
import os
import re
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from filelock import FileLock

from mplug_docowl.config import DEFAULT_MODEL
from mplug_docowl.system.hub import find_model
from tests.support.api_calls import error_of, sse_events
from tests.support.commands import FAST_SERVER, docowl
from tests.support.paths import CHART, HANDBOOK
from tests.support.waiting import wait_for

COMMIT, NEWER = "a" * 40, "b" * 40
# The mock hub has no text models.
FLAGS = (*FAST_SERVER, "--reader-model", "none")


@pytest.fixture
def hub(tiny, tmp_path):
    files = {path.name: path.read_bytes() for path in tiny.iterdir()} | {"modeling.py": b"1 / 0"}
    weights = files["model.safetensors"], files["model.safetensors"][:-4] + bytes(4)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = urlsplit(self.path).path
            commit = next(iter(re.findall("[0-9a-f]{40}", path)), server.main)
            own = files | {"model.safetensors": weights[commit == NEWER]}
            if "/resolve/" in path:
                body = own[path.rpartition("/")[2]]
            elif "/tree/" in path:
                entries = [
                    {"type": "file", "path": n, "size": len(x), "oid": hashlib.sha1(x).hexdigest()}
                    for n, x in own.items()
                ]
                body = json.dumps(entries).encode()
            else:
                siblings = [{"rfilename": name} for name in files]
                body = json.dumps({"id": "some/tiny", "sha": commit, "siblings": siblings}).encode()
            self.send_response(200)
            self.send_header("content-length", str(len(body)))
            self.send_header("etag", hashlib.sha1(body).hexdigest())
            self.send_header("x-repo-commit", commit)
            self.end_headers()
            return body

        def do_GET(self):
            body = self.do_HEAD()
            if ".safetensors" in self.path:
                time.sleep(server.delay_s)
                body = body[: len(body) // 2] if server.cuts_weights else body
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.cuts_weights, server.main, server.delay_s = False, COMMIT, 0
        server.env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_interrupted_download_says_so_and_is_finished_later(start, hub, tmp_path):
    hub.cuts_weights, hub.delay_s = True, 1
    server = start("serve", *FAST_SERVER, "--model", "some/tiny", env=hub.env)
    events = sse_events(server.ask(CHART, stream=True))
    assert "downloading" in [event.get("stage") for _, event in events]
    assert "could not be downloaded" in events[-1][1]["error"]["message"]
    hub.cuts_weights, hub.delay_s = False, 0
    wait_for(lambda: server.ask(CHART, max_tokens=1).is_success)
    assert not list(tmp_path.rglob("modeling.py"))


def pull(hub, *arguments):
    """The commit that was fetched."""
    return docowl("pull", *arguments, env=os.environ | hub.env).stdout.strip().rpartition("/")[2]


def test_a_pulled_model_works_with_the_hub_gone_even_after_a_failed_update(start, hub):
    assert pull(hub, "some/tiny") == COMMIT
    hub.cuts_weights, hub.main = True, NEWER
    assert pull(hub, "some/tiny") == ""
    hub.shutdown()
    hub.server_close()
    server = start("serve", *FLAGS, "--model", "some/tiny", "--model", "some/other", env=hub.env)
    assert server.ask(CHART, max_tokens=1).is_success
    assert server.workers[0]["degraded"] == []
    assert "some/other is not a folder" in error_of(server.ask(CHART, model="other"))[2]


def test_a_revision_is_exact_and_the_default_models_is_pinned(start, hub):
    hub.main = NEWER
    assert pull(hub, "some/tiny", "--revision", COMMIT) == COMMIT
    assert pull(hub, "some/tiny") == pull(hub, "--revision", "main") == NEWER
    hub.shutdown()
    hub.server_close()

    def loaded(*flags):
        server = start("serve", *FLAGS, *flags, env=hub.env)
        if not server.ask(CHART, max_tokens=1).is_success:
            return None, server.workers[0]["degraded"]
        maps = Path(f"/proc/{server.workers[0]['engine_pid']}/maps").read_text()
        (blob,) = set(re.findall(r"/blobs/(\w+)", maps))
        return blob, server.workers[0]["degraded"]

    # The servers run side by side, since most of their time goes on retrying the absent hub.
    choices = [("--model", "some/tiny", "--revision", x) for x in (COMMIT, "d" * 40)]
    with ThreadPoolExecutor() as pool:
        (older, _), (unknown, _), default = pool.map(lambda flags: loaded(*flags), [*choices, ()])
    assert older
    assert unknown is None
    # The pinned revision was never fetched, so the one that an earlier release used must do.
    newer, (reason,) = default
    assert (newer not in (None, older), NEWER[:7] in reason) == (True, True)


def test_the_default_model_is_pulled_at_its_pin(hub):
    assert pull(hub) == pull(hub, DEFAULT_MODEL) == "753c1752602b5e739af7a7fa6947a635051897a3"


def test_the_download_of_a_text_model_is_told(start, hub, tiny):
    hub.delay_s = 1
    flags = (
        "--model",
        tiny,
        "--rerank-model",
        "none",
        "--span-model",
        "none",
        "--reader-model",
        "some/tiny",
    )
    server = start("serve", *FAST_SERVER, *flags, env=hub.env)
    events = sse_events(server.ask(HANDBOOK, "How long is the warranty?", stream=True))
    told = [event["done"] for _, event in events if event.get("stage") == "downloading"]
    assert told[0] > 0


def test_a_killed_download_leaves_no_part_but_one_under_way_keeps_its_own(hub, tmp_path):
    blobs, locks = (tmp_path / "hub" / x for x in ("models--some--tiny/blobs", ".locks"))
    blobs.mkdir(parents=True)
    for name in ("dead.1234abcd.incomplete", "live.1234abcd.incomplete"):
        (blobs / name).write_bytes(b"half")
    with FileLock(locks / "models--some--tiny/live.lock"):
        assert pull(hub, "some/tiny") == COMMIT
    assert [path.name for path in blobs.glob("*.incomplete")] == ["live.1234abcd.incomplete"]


def test_a_snapshot_that_lacks_a_file_is_completed_before_it_is_used(hub, tmp_path, monkeypatch):
    pull(hub, "some/tiny")
    repository = tmp_path / "hub/models--some--tiny"
    snapshot = repository / "snapshots" / COMMIT
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("mplug_docowl.system.hub.download_model", lambda *_: "downloaded")
    for _ in ("with the hub's list of files", "without it"):
        assert find_model("some/tiny", print) == snapshot
        for name in ("tokenizer.json", "tokenizer_config.json", "preprocessor_config.json"):
            (snapshot / name).rename(snapshot / "aside")
            assert find_model("some/tiny", print) == "downloaded", name
            (snapshot / "aside").rename(snapshot / name)
        shutil.rmtree(repository / "trees", ignore_errors=True)
    (snapshot / "tokenizer.json").unlink()
    assert (pull(hub, "some/tiny"), (snapshot / "tokenizer.json").exists()) == (COMMIT, True)
