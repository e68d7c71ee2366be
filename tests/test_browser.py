"""The page in headless Chromium, behind nginx under a sub-path."""

import shutil
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks import drawing
from benchmarks.servers import ROOT, Server, free_port, wait_for
from tests.helpers import CHART, HANDBOOK, faults
from tests.offices import word

KEY = "s3cret"


@pytest.fixture(scope="module")
def server(tiny, docowl15, tmp_path_factory):
    flags = ("--model", tiny, "--model", docowl15, "--ocr", "never", "--root-path", "/docowl")
    env = faults("slow") | {"DOCOWL_API_KEY": KEY}
    with Server(tmp_path_factory.mktemp("page"), "serve", *flags, env=env) as server:
        server.http.headers["authorization"] = f"Bearer {KEY}"
        wait_for(lambda: server.http.get("/config").is_success)
        yield server


@pytest.fixture(scope="module")
def address(server, tmp_path_factory):
    """Through the very configuration that the docs recommend."""
    if not (nginx := shutil.which("nginx")):
        pytest.skip("nginx is not installed")
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    location = (ROOT / "deploy/nginx.conf").read_text().replace(":7860", f":{server.port}")
    paths = "".join(
        f"{n}_temp_path {n};" for n in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; error_log stderr; events {}"
        f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port};\n{location} }} }}"
    )
    with subprocess.Popen([nginx, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as proxy:
        url = f"http://127.0.0.1:{port}/docowl/"
        wait_for(lambda: httpx.get(f"{url}livez").is_success)
        yield url
        proxy.terminate()


@pytest.fixture
def page(browser, address):
    context = browser.new_context(http_credentials={"username": "", "password": KEY})
    page = context.new_page()
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(address)
    expect(page.locator("#state")).to_contain_text("Model")
    yield page
    context.close()
    assert [
        url for url in requested if url.startswith("http") and not url.startswith(address)
    ] == []


def choose(page, label, option):
    page.get_by_label(label, exact=True).click()
    page.get_by_role("option", name=option).click()


def upload(page, path):
    page.locator("#file input[type=file]").set_input_files(path)
    expect(page.locator(".sheet img")).not_to_have_js_property("naturalWidth", 0)


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.locator("#send").click()


def test_streaming_stop_regenerate_follow_up_and_clear(page, server):
    page.get_by_role("button", name="invoice.png").click()
    expect(page.get_by_label("Question")).to_have_value("What is the total due?")
    expect(page.locator("#state")).to_contain_text("Model ready")  # the upload alone loads it
    page.get_by_text("Parameters").click()
    page.get_by_label("Most tokens").fill("3000")
    page.get_by_label("number input for Temperature").fill("2")
    page.get_by_label("number input for Top-p").fill("0.8")
    page.locator("#send").click()
    answers, chat = page.locator("#chat .bot .plain"), page.locator("#chat")
    expect(answers).to_have_count(1)
    expect(chat).not_to_contain_text("confidence")  # text has arrived before the end
    page.get_by_role("button", name="Stop").click()
    expect(chat).to_contain_text("Stopped.")
    wait_for(lambda: 'code="cancelled",kind="ask"' in server.http.get("/metrics").text, 15)

    page.get_by_label("Most tokens").fill("8")
    page.get_by_role("button", name="Regenerate").click()
    expect(chat).to_contain_text("cut short (length)")
    ask(page, "And the date?")
    expect(chat.locator(".cite")).to_have_count(2)
    page.get_by_role("button", name="Clear", exact=True).last.click()
    expect(answers).to_have_count(0)


def test_the_viewer_goes_to_the_evidence(page):
    upload(page, HANDBOOK)
    choose(page, "Task", "Find text")
    ask(page, "24 months")
    expect(page.locator(".sheet img")).to_have_attribute("alt", "Page 5")
    expect(page.locator(".mark")).to_be_visible()
    page.get_by_role("button", name="Next page").click()
    expect(page.locator(".sheet img")).to_have_attribute("alt", "Page 6")
    expect(page.locator(".mark")).to_have_count(0)
    page.locator("#chat .cite").click()
    expect(page.locator(".mark")).to_be_visible()


def test_a_word_file_is_shown_with_its_evidence(page, tmp_path):
    word("Dear Sam,", "The warranty lasts 24 months.").save(tmp_path / "letter.docx")
    upload(page, tmp_path / "letter.docx")
    choose(page, "Task", "Find text")
    ask(page, "24 months")
    expect(page.locator(".mark")).to_be_visible()


def test_markup_in_a_question_or_a_document_is_inert(page, tmp_path):
    hostile = "<img src=x onerror=alert(1)> <b>**bold**</b> ![a](b) <bbox>1</bbox>"
    (tmp_path / "hostile.pdf").write_bytes(drawing.text_pdf([["Note", hostile]]))
    upload(page, tmp_path / "hostile.pdf")
    choose(page, "Task", "Find text")
    ask(page, hostile)
    expect(page.locator("#chat .plain")).to_have_text([hostile, hostile])
    expect(page.locator("#chat .message :is(img, b, strong)")).to_have_count(0)


def test_a_region_is_read_by_the_picked_model(page, server):
    choose(page, "Model", "owl15")
    upload(page, CHART)
    choose(page, "Task", "Read a region")
    region = page.get_by_role("textbox", name="Region")
    expect(region).to_be_visible()
    page.get_by_text("Parameters").click()
    page.get_by_label("Most tokens").fill("4")
    sheet = page.locator(".sheet")
    sheet.drag_to(sheet, source_position={"x": 20, "y": 20}, target_position={"x": 200, "y": 90})
    expect(region).not_to_be_empty()
    page.locator("#send").click()
    expect(page.locator("#chat")).to_contain_text("confidence")
    assert server.workers[1]["state"] == "ready"


def test_fields_are_filled_and_downloaded(page):
    upload(page, HANDBOOK)
    page.get_by_role("tab", name="Fields").click()
    page.get_by_role("textbox", name="Fields").fill("=cord length")
    page.get_by_role("button", name="Fill").click()
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert download.value.path().read_text("utf-8-sig").splitlines()[1].startswith("'=cord length,")


def test_a_bad_file_says_why(page, tmp_path):
    (tmp_path / "cut.png").write_bytes(CHART.read_bytes()[:900])
    page.locator("#file input[type=file]").set_input_files(tmp_path / "cut.png")
    expect(page.locator("#viewer")).to_contain_text("cut.png: the image is truncated")


def test_gradio_neither_fetches_urls_nor_serves_local_files(server):
    own = f"{server.url}/livez"
    for path in (f"proxy={own}", f"file={own}", f"file={CHART.with_name('x').parents[2]}/app.py"):
        assert server.http.get(f"/gradio_api/{path}").status_code in (403, 404)
    functions = server.http.get("/config").json()["dependencies"]
    number = next(f["id"] for f in functions if f["api_name"] == "open")
    file = {"path": own, "meta": {"_type": "gradio.FileData"}}
    call = {"fn_index": number, "data": [None, file], "session_hash": "abc"}
    server.http.post("/gradio_api/queue/join", json=call)
    assert "does not fetch URLs" in server.http.get("/gradio_api/queue/data?session_hash=abc").text


def test_without_a_key_visitors_cannot_list_each_others_uploads(browser, start, tiny):
    server = start("serve", "--model", tiny, "--ocr", "never")
    wait_for(lambda: server.http.get("/config").is_success)
    with browser.new_page() as page:
        page.goto(server.url)
        expect(page.locator("#state")).to_contain_text("Model")
        upload(page, HANDBOOK)
        file_id = page.locator(".sheet img").get_attribute("src").split("/")[2]
    record = server.http.get(f"/v1/files/{file_id}").json()
    for query in ({}, {"purpose": record["purpose"]}):
        assert server.http.get("/v1/files", params=query).json()["data"] == []
