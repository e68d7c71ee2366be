"""Questions and their results in the page, for everyone."""

import io

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support import drawing
from tests.support.browser import PHONE, visiting
from tests.support.model_server import chunk, events, says
from tests.support.paths import CHART, COSTS, HANDBOOK, INVOICE_PDF
from tests.support.site import answer_from_facts
from tests.support.waiting import wait_for

HOSTILE = "<img src=x onerror=alert(1)> <b>**bold**</b> ![a](b) {{x}} ${1} <bbox>1</bbox>"
UNCLEAR = b"Cost;2024;2025\nRent;1.234;1.434\nPower;2.100;2.300\n"


def four_kinds(visitor, site):
    """Sure, not there, to check, and from the picture."""
    visitor.add(COSTS)
    visitor.ask("What was rent in 2025?")
    visitor.ask("What was rent in 2023?")
    visitor.add(("costs.csv", UNCLEAR))
    visitor.ask("By how much did rent rise from 2024 to 2025?")
    site.script("Blue")
    visitor.add(CHART)
    visitor.ask("What colour are the bars?")
    return visitor.page.locator(".reply")


def test_each_kind_of_answer_has_its_own_words_and_looks(visitor, site):
    replies = four_kinds(visitor, site)
    words = [
        "Copied from the document",
        "The document does not say",
        "Please check, because 1.434 could be a fraction or thousands; choose a country",
        "Read from the picture",
    ]
    expect(replies).to_contain_text(words)
    assert "%" not in "".join(replies.all_inner_texts())
    lines = replies.evaluate_all("(all) => all.map((x) => getComputedStyle(x).borderLeftStyle)")
    assert len(set(lines)) == 4
    expect(visitor.page.get_by_role("log")).to_contain_text("200. Calculated from the document")

    visitor.button("Settings").click()
    visitor.field("Numbers and dates").select_option("de-DE")
    visitor.button("Done").click()
    visitor.button("Ask again").nth(2).click()
    expect(replies.nth(2).locator(".short")).to_have_text("200")
    expect(replies.nth(2).locator(".doubt")).to_have_count(0)


def test_tables_are_tables_and_results_are_copied_and_downloaded(visitor):
    page = visitor.page
    page.context.grant_permissions(["clipboard-read"])
    visitor.add(COSTS)
    visitor.button("Get tables").click()
    expect(visitor.last.get_by_role("columnheader")).to_have_text(["Cost", "2024", "2025", "2026"])
    expect(visitor.mark).to_be_in_viewport()
    visitor.button("Copy").click()
    expect(page.get_by_role("log")).to_contain_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()").splitlines()[1].split("\t") == (
        rent := ["Rent", "23,400", "24,000", "25,800"]
    )
    assert b'Rent,"23,400","24,000","25,800"' in visitor.download("Download CSV")
    sheet = openpyxl.load_workbook(io.BytesIO(visitor.download("Download XLSX"))).active
    assert [cell.value for cell in sheet[2]] == rent

    visitor.add(HANDBOOK)
    visitor.field("Look in").select_option("pages")
    visitor.field("Pages").fill("2, 5 - 6")
    visitor.button("Get text").click()
    text = visitor.download("Download text").decode()
    assert [word in text for word in ("MAX", "2200", "24 months")] == [True, False, True]


def test_a_table_that_the_model_writes_is_a_table(visitor, site):
    site.script("| Quarter | Orders |\n|---|---|\n| Q1 | 120 |")
    visitor.add(CHART)
    visitor.button("Get tables").click()
    expect(visitor.last.get_by_role("cell")).to_have_text(["Q1", "120"])
    expect(visitor.last).to_contain_text("Read from the picture")


def test_streaming_stop_again_follow_up_and_clear(visitor, site):
    site.script(events(*[chunk("word ", -0.1), 0.05] * 600))
    visitor.add(CHART)
    visitor.button("Get text").click()
    expect(visitor.last).to_contain_text("word word")
    expect(visitor.last.locator(".progress")).to_have_text("Writing…")
    visitor.button("Stop").click()
    expect(visitor.last).to_contain_text("Stopped.")
    wait_for(lambda: 'code="cancelled",kind="ask"' in site.server.http.get("/metrics").text, 15)

    site.script(says("Orders", reason="length"))
    visitor.button("Settings").click()
    visitor.field("Longest answer").fill("8")
    visitor.button("Done").click()
    visitor.button("Try again").click()
    expect(visitor.last).to_contain_text("it was cut short (raise Longest answer, in Settings)")
    assert site.remote.requests[-1].body["max_tokens"] == 8

    site.script(answer_from_facts)
    visitor.add(COSTS)
    visitor.ask("What were wages in 2024?")
    expect(visitor.ask("and in 2026?").locator(".short")).to_have_text("97,250")
    visitor.button("Clear the conversation").click()
    expect(visitor.page.locator(".exchange")).to_have_count(0)


def test_what_cannot_be_sent_is_stopped_in_the_pages_words(visitor):
    sent = []
    visitor.page.on("request", lambda request: "exchanges" in request.url and sent.append(request))
    alert = visitor.page.get_by_role("alert")
    for name in ("Ask", "Explain", "Get text", "Get tables", "Start over"):
        expect(visitor.button(name)).to_be_disabled()
    visitor.add(HANDBOOK)
    visitor.field("Question").fill("  ")
    expect(visitor.button("Ask")).to_be_disabled()
    visitor.field("Question").press("Enter")
    expect(alert).to_have_text("Type a question first.")
    visitor.field("Look in").select_option("pages")
    visitor.field("Pages").fill("last")
    visitor.button("Get text").click()
    expect(alert).to_have_text("Write the pages as in 2, 5-7.")
    assert sent == []
    visitor.field("Pages").fill("9")
    visitor.button("Get text").click()
    expect(alert).to_have_text("Pages 9 cannot be read, since the file has pages 1-6.")


def test_whatever_a_file_its_name_or_the_model_says_stays_text(visitor, site):
    page, name = visitor.page, "<i>{{x}}<img src=x onerror=alert(1)>"
    visitor.add((f"{name}.pdf", drawing.text_pdf([["Note", HOSTILE]])))
    visitor.button("Get text").click()
    expect(visitor.last.locator(".text")).to_contain_text(HOSTILE)
    site.script(HOSTILE)
    visitor.add((f"{name}.png", CHART.read_bytes()))
    expect(visitor.ask(HOSTILE).locator(".text")).to_have_text(HOSTILE)
    expect(visitor.last.get_by_role("link")).to_have_text(f"{name}.png, page 1")
    expect(page.locator("#frame :is(img[src=x], b, i, strong, bbox)")).to_have_count(0)


def test_one_visitor_sees_nothing_of_anothers(browser, site, visitor):
    visitor.add(COSTS)
    visitor.ask("What was rent in 2025?")
    link = visitor.last.get_by_role("link").evaluate("(link) => link.href")
    with visiting(browser, site.address) as other:
        other.page.goto(link)
        other.add(HANDBOOK)
        expect(other.field("File").locator("option")).to_have_text(["handbook.pdf"])
        expect(other.page.locator(".exchange, .mark")).to_have_count(0)
    assert site.server.http.get("/v1/files").json()["data"] == []

    picture = visitor.viewer.locator("img").get_attribute("src")
    visitor.button("Start over").click()
    expect(visitor.page.get_by_text("Drop or paste files here")).to_be_visible()
    assert visitor.page.request.get(picture).status == 404
    expect(visitor.page.locator("#frame")).not_to_contain_text("24,000")


def tab_to(visitor, target, key="Tab"):
    for _ in range(40):
        if target.evaluate("(x) => x === document.activeElement"):
            return visitor.page.keyboard.press("Enter")
        visitor.page.keyboard.press(key)
    pytest.fail("the keyboard does not reach it")


def test_by_keyboard_alone(visitor):
    page, keyboard = visitor.page, visitor.page.keyboard
    tab_to(visitor, page.get_by_role("button", name="Calculate"))
    tab_to(visitor, page.get_by_role("link", name="25,800"))
    assert visitor.marked_spot() == [532, 186]
    expect(page.get_by_role("log")).to_contain_text("Showing costs.pdf, page 1. 25,800")

    tab_to(visitor, visitor.button("Read a region"), "Shift+Tab")
    expect(visitor.viewer).to_be_focused()
    for key in (
        ["ArrowLeft"] * 20 + ["ArrowUp"] * 50 + ["Shift+ArrowRight"] * 15 + ["ArrowDown"] * 3
    ):
        keyboard.press(key)
    keyboard.press("Enter")
    expect(visitor.last.locator(".text")).to_have_text("Sample Print Shop")

    tab_to(visitor, page.get_by_role("tab", name="Ask"))
    keyboard.press("ArrowRight")
    for name in ("Receipt", "Read this file", "Next to check", "Correct"):
        expect(visitor.button(name)).to_be_enabled()
        tab_to(visitor, visitor.button(name))
    expect(page.locator(".record textarea")).to_be_focused()
    keyboard.type("1 Mill Lane\n")
    expect(page.get_by_role("button", name="1 Mill Lane . Corrected by you")).to_be_focused()


@pytest.mark.parametrize(
    "options", [{}, PHONE | {"color_scheme": "dark"}], ids=["desktop", "dark phone"]
)
def test_axe_finds_nothing_serious(browser, site, options):
    site.script(answer_from_facts)
    with visiting(browser, site.address, **options) as visitor:
        page = visitor.page
        ground = page.locator("#frame").evaluate("(x) => getComputedStyle(x).backgroundColor")
        assert (ground == "rgb(255, 255, 255)") == (not options)
        assert visitor.serious_faults() == []
        for reply in four_kinds(visitor, site).all():
            reply.scroll_into_view_if_needed()
            assert visitor.serious_faults() == []
        visitor.button("Settings").click()
        assert visitor.serious_faults() == []
        page.keyboard.press("Escape")

        site.script(answer_from_facts)
        visitor.add(INVOICE_PDF)
        visitor.open_tab("Fields")
        visitor.button("Invoice").click()
        assert visitor.serious_faults() == []
        visitor.button("Read all 4 files").click()
        expect(page.locator("#results")).to_contain_text("4 files read", use_inner_text=True)
        expect(visitor.button("Stop")).to_have_count(0)
        visitor.button("168.00 $").click()
        assert visitor.serious_faults() == []
        visitor.button("Next to check").click()
        visitor.button("Correct").click()
        assert visitor.serious_faults() == []
