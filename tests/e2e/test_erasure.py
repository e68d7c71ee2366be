"""Nothing is left of a document after it has been deleted or has expired."""

from tests.support import drawing
from tests.support.api_calls import about_upload, streamed
from tests.support.commands import FAST_MODEL, FAST_SERVER
from tests.support.faults import faults
from tests.support.paths import CHART, INVOICE
from tests.support.waiting import wait_for

SECRET = drawing.text_pdf([["Diagnosis of the patient", "A secret ailment"], ["Second page"]])


# The reader would answer these questions, and then no engine would keep anything of the file.
NO_READER = ("--reader-model", "none")
FLAGS = (*FAST_SERVER, *NO_READER)


def stored(*servers):
    """Every file that holds a document, or something that was computed from one."""
    folders = (server.cache / name for server in servers for name in ("pages", "uploads/v1"))
    return {path for folder in folders for path in folder.glob("*") if path.is_file()}


def upload(server, content=SECRET, **options):
    return server.openai.files.create(file=("a.pdf", content), purpose="vision", **options).id


def num_cached(server, file_id):
    form = {"file_id": file_id, "question": "Which ailment?", "max_tokens": 1, "pages": "1"}
    return server.http.post("/v1/ask", data=form).json()["usage"]["cached_tokens"]


def test_deleting_the_last_upload_of_a_document_leaves_nothing_of_it(start, tiny):
    controller = start("controller", "--no-ui")
    worker = start(
        "worker", *FAST_MODEL, *NO_READER, "--model", tiny, "--controller", controller.url
    )
    other = upload(controller, CHART.read_bytes())
    num_cached(controller, other)
    wait_for(lambda: len(stored(worker)) == 5)  # a copy, lie, text, features, and keys and values
    unrelated = stored(controller, worker)

    first, twin = upload(controller), upload(controller)
    assert num_cached(controller, first) == 0
    both = [*about_upload(first, "One."), *about_upload(other, "Two.")]
    streamed(controller, messages=both, max_tokens=1)
    controller.openai.files.delete(first)
    assert num_cached(controller, twin) > 16
    assert any(b"secret ailment" in path.read_bytes() for path in stored(worker))

    controller.openai.files.delete(twin)
    wait_for(lambda: stored(controller, worker) == unrelated, 20)
    assert num_cached(controller, other) > 16
    assert num_cached(controller, upload(controller)) < 16  # so it has left the memory too


def test_a_worker_that_was_down_erases_when_it_is_back(start, tiny):
    controller = start("controller", "--no-ui")
    worker = start("worker", *FAST_MODEL, "--model", tiny, "--controller", controller.url)
    num_cached(controller, file_id := upload(controller))
    worker.stop()
    controller.openai.files.delete(file_id)
    controller.stop()
    assert stored(worker)
    controller.start()
    worker.start()
    wait_for(lambda: not stored(controller, worker), 30)


def test_expiry_erases_too_and_so_does_that_of_a_file_in_a_request(start, tiny):
    flags = ("--model", tiny, "--preload", "--upload-ttl", 5, "--request-timeout", 5)
    server = start("serve", *FLAGS, *flags)
    (server.cache / "pages").mkdir(parents=True, exist_ok=True)
    (server.cache / f"pages/v1-{'0' * 64}").write_text("an older release's, of an unknown file")
    wait_for(lambda: server.workers[0]["state"] == "ready")
    num_cached(server, upload(server))
    server.ask(CHART, max_tokens=1).raise_for_status()
    assert len(stored(server)) > 6
    wait_for(lambda: not stored(server), 40)


def test_an_answer_outlives_the_deletion_and_leaves_nothing(start, tiny):
    server = start("serve", *FLAGS, "--model", tiny, env=faults("slow slow_disk"))
    file_id = upload(server, INVOICE.read_bytes())
    messages = about_upload(file_id, "Go on.")
    assert streamed(server, lambda: server.openai.files.delete(file_id), messages)
    wait_for(lambda: not stored(server), 20)
    server.process.terminate()  # which lets the engine finish any write
    server.process.wait(30)
    assert not stored(server)
