"""What a search finds and gives back, and what a collection says that it lacks."""

import io
import os
from email.message import EmailMessage
from unittest.mock import patch

import openpyxl
import pytest
from reportlab.lib.utils import ImageReader

from mplug_docowl import DocOwlError
from mplug_docowl.document.backends.pdf import visibility
from mplug_docowl.document.backends.pdf.backend import summarise
from mplug_docowl.document.document import Document
from mplug_docowl.retrieval.collection.folders import files_in
from mplug_docowl.retrieval.ranking import best_texts
from tests.support import drawing
from tests.support.collection_files import bill, has_word_on_disk, scripted_qa
from tests.support.pages import digital, pdf

PROSE = "The parties have agreed to settle their dispute on the terms that are set out below."
GLOBEX = "What is the total due on the invoice from Globex?"
SCRIPTS = {  # a text, and words to find it by
    "korean": ("이번 달 청구서는 다음 주에 발송됩니다", "청구서"),
    "korean-2": ("계약을 해지하려면 서면으로 통보하십시오", "계약"),
    "hindi": ("किराया हर महीने देना होगा", "किराया"),
    "hindi-2": ("सभी किताबें दान कर दी गईं", "किताब"),
    "thai": ("กรุณาชำระค่าเช่าภายในวันที่ห้า", "ค่าเช่า"),
    "thai-2": ("สินค้ามีการรับประกันสองปี", "รับประกัน"),
    "tamil": ("வாடகையை மாதம் செலுத்த வேண்டும்", "வாடகை"),
    "arabic": ("يجب دفع الفَاتُورَة خلال شهر", "فاتورة"),
    "hebrew": ("חֶשְׁבּוֹנִית מס קבלה", "חשבונית"),
    "khmer": ("សូមបង់ថ្លៃជួលរៀងរាល់ខែ", "ថ្លៃជួល"),
    "units": ("Acme™ emits little CO₂ per m²", "acme co2 m2"),
}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def qa(cache):
    with scripted_qa(cache) as made:
        yield made


def test_words_are_found_in_scripts_with_marks_or_without_spaces(qa, tmp_path):
    for name, (text, _) in SCRIPTS.items():
        (tmp_path / f"{name}.txt").write_text(text)
    texts = [text for text, _ in SCRIPTS.values()]
    for position, (name, (text, query)) in enumerate(SCRIPTS.items()):
        assert [(x.filename, x.text) for x in qa.search(tmp_path, query)] == [(f"{name}.txt", text)]
        assert qa.ask(tmp_path, f"Which files mention {query}?").answer == f"{name}.txt"
        assert best_texts(["nothing", *texts], query, 1) == [position + 1]
    assert [x.filename for x in qa.search(tmp_path, "계약은")] == ["korean-2.txt"]
    assert qa.search(tmp_path, "दिन") == []  # It differs from दान by a vowel sign alone.


def test_powers_and_fractions_are_given_as_they_stand(qa, tmp_path):
    def draw(page):
        page.put(60, 100, "Bacteria limit: 10")
        page.put(60 + page.stringWidth("Bacteria limit: 10"), 96, "6", 7)

    html = "<p>Bacteria: 10<sup>6</sup></p><p>Pipe: 1½ inch</p><p>Fee: $1,200<sup>3</sup></p>"
    (tmp_path / "a.html").write_text(f"<html><body>{html}</body></html>")
    (tmp_path / "b.pdf").write_bytes(pdf(draw))
    assert {x.filename: x.text for x in qa.search(tmp_path, "bacteria")} == {
        "a.html": "Bacteria: 10⁶\nPipe: 1½ inch\nFee: $1,200³",
        "b.pdf": "Bacteria limit: 10⁶",
    }
    assert qa.search(tmp_path, "106 2003 11") == []
    assert len(qa.search(tmp_path, "10⁶")) == 2


def secret(page, y=200, size=11):
    page.put(60, y, "Zyzzyva 987654", size)


def box(page):
    page.rect(50, 585, 200, 20, stroke=0, fill=1)


def clipped(page):
    path = page.beginPath()
    path.rect(0, 700, 612, 92)
    page.clipPath(path, stroke=0)
    secret(page)


def unpainted(page):
    text = page.beginText()
    text.setTextRenderMode(3)
    page.drawText(text)
    secret(page)


def in_a_form(page):
    page.beginForm("cover")
    secret(page)
    box(page)
    page.endForm()
    page.doForm("cover")


def annotated(page):
    secret(page)
    page.rect(0, 0, 1, 1)
    page.highlightAnnotation("", (50, 585, 250, 605), Color=[0, 0, 0])


def picture(page):
    page.drawImage(ImageReader(drawing.picture(pdf(lambda _: None), 10)), 50, 585, 200, 20)


HIDING = {
    "a box over it": (secret, box),
    "a box under it": (box, secret),
    "a white box": (secret, lambda x: x.setFillGray(1), box),
    "a thick line": (secret, lambda x: x.setLineWidth(20), lambda x: x.line(50, 595, 250, 595)),
    "a picture": (secret, picture),
    "white": (lambda x: x.setFillGray(1), secret),
    "transparent": (lambda x: x.setFillAlpha(0), secret),
    "tiny": (lambda x: secret(x, size=0.5),),
    "off the page": (lambda x: secret(x, y=900),),
    "clipped": (clipped,),
    "unpainted": (unpainted,),
    "a form": (in_a_form,),
    "an annotation": (annotated,),
}


def hiding(steps):
    def draw(page):
        page.put(60, 60, PROSE)
        for step in steps:
            step(page)

    return pdf(draw)


def test_hidden_text_is_not_indexed(qa, cache, tmp_path):
    for name, steps in HIDING.items():
        (tmp_path / f"{name}.pdf").write_bytes(hiding(steps))
    message = EmailMessage()
    message["From"], message["Subject"] = "a@example.com", "Papers"
    message.add_attachment(hiding((secret, box)), "application", "pdf", filename="a.pdf")
    (tmp_path / "mail.eml").write_bytes(bytes(message))
    (cache / "folders").mkdir(exist_ok=True)
    (cache / "folders/v1-old.sqlite").write_text("Zyzzyva")
    assert [hit.text for hit in qa.search(tmp_path, "dispute", 50)] == [PROSE] * (len(HIDING) + 1)
    assert qa.search(tmp_path, "Zyzzyva 987654") == []
    assert qa.ask(tmp_path, "Which files mention Zyzzyva?").basis == "none"
    assert qa.ask(tmp_path / "a box over it.pdf", "Zyzzyva", task="find").basis == "none"
    assert not has_word_on_disk(cache, "Zyzzyva")


def test_a_layer_that_is_turned_off_is_not_indexed():
    content = b"""%PDF-1.5
    1 0 obj <</Pages 2 0 R /OCProperties <</OCGs [5 0 R] /D <</OFF [5 0 R]>> >> >> endobj
    2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
    3 0 obj <</Type /Page /Contents 4 0 R /Resources <</Properties <</L 5 0 R>> >> >> endobj
    4 0 obj <<>> stream
    BT /F 12 Tf 60 700 Td (Shown) Tj ET /OC /L BDC BT /F 12 Tf 60 600 Td (Zyzzyva) Tj ET EMC
    endstream endobj
    5 0 obj <</Type /OCG>> endobj
    trailer <</Root 1 0 R>>"""
    assert summarise(content, [1])[0].text == "Shown"


def test_a_scans_own_text_is_kept_but_not_where_it_is_blacked_out():
    def printed(page):
        page.prose(60, 100, PROSE)
        secret(page)

    def draw(page):
        page.drawImage(ImageReader(drawing.picture(pdf(printed))), 0, 0, 612, 792)
        unpainted(page)
        page.prose(60, 100, PROSE)
        box(page)

    assert summarise(pdf(draw), [1])[0].text == digital(pdf(draw)).text == PROSE


def test_an_ordinary_page_is_not_drawn():
    def draw(page):
        page.setFillGray(0.9)
        page.rect(50, 585, 400, 20, fill=1)
        page.setFillGray(0)
        page.prose(60, 100, PROSE)
        secret(page)
        page.line(50, 585, 450, 585)
        page.linkURL("https://example.com", (50, 585, 250, 605))

    with patch.object(visibility, "draw", side_effect=AssertionError):
        assert "Zyzzyva 987654" in summarise(pdf(draw), [1])[0].text


def test_what_a_reader_left_out_is_named_where_it_could_matter(qa, tmp_path):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (("Customer", "Sales"), ("Elm", 10), ("Initech", 20), ("Oak", 30)):
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.save(content)
    (tmp_path / "sales.xlsx").write_bytes(content.getvalue())
    (tmp_path / "a.pdf").write_bytes(bill("Globex", "86.40"))
    for question in (
        "What is the total due on the invoice from Initech?",
        "Which files mention Initech?",
        "What is the payment method?",
        "What is the total due of each invoice from Globex?",
        "For each file, what is the payment method?",
    ):
        result = qa.ask(tmp_path, question)
        assert len([x for x in result.review if "sales.xlsx" in x and "hidden" in x]) == 1, question
        assert result.confidence < 0.9
    named = qa.ask(tmp_path, GLOBEX)
    (tmp_path / "sales.xlsx").unlink()
    alone = qa.ask(tmp_path, GLOBEX)
    assert (named.answer, named.review, named.confidence) == ("86.40", [], alone.confidence)
    assert named.confidence > 0.5


def test_a_file_that_cannot_be_asked_is_named_when_another_answers(qa, tmp_path):
    for firm in ("Globex", "Initech"):
        (tmp_path / f"{firm}.pdf").write_bytes(bill(firm, "86.40"))
    qa.search(tmp_path, "total")
    real_open = Document.open

    async def failing(file, *rest):
        if file.name == "Initech.pdf":
            raise DocOwlError("file_not_found", "it has gone")
        return await real_open(file, *rest)

    with patch.object(Document, "open", failing):
        result = qa.ask(tmp_path, "What is the total due?")
    assert result.review == ["some files could not be read: Initech.pdf: it has gone"]
    assert (result.answer, result.confidence < 0.9) == ("86.40", True)


def test_no_file_is_said_to_lack_a_name_that_may_be_in_a_picture(qa, tmp_path):
    (tmp_path / "logo.pdf").write_bytes(hiding((picture,)))
    review = qa.ask(tmp_path, GLOBEX).review
    assert review[1:] == ["the words inside pictures were not searched: logo.pdf"]


def test_what_cannot_be_walked_is_named(qa, tmp_path):
    folder, scandir = tmp_path / "papers", os.scandir
    for name in ("papers/locked", "papers/open", "outside"):
        (tmp_path / name).mkdir(parents=True)
    (folder / "open/a.pdf").write_bytes(bill("Globex", "86.40"))
    links = {"away": "../outside", "alias": "open", "broken": "none", "loop": "loop"}
    for name, target in links.items():
        (folder / name).symlink_to(target)

    def refusing(path):
        """Permissions alone would not stop root."""
        if os.path.basename(path) == "locked":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    with patch("os.scandir", refusing):
        result = qa.ask(folder, GLOBEX)
        assert [x.name for x in files_in(folder)] == ["away", "broken", "locked", "loop", "a.pdf"]
        for name, reason in (("locked", "Permission denied"), ("away", "link to a folder")):
            with pytest.raises(DocOwlError, match=reason):
                qa.extract(folder / name, {"properties": {"total": {"type": "number"}}})
    (reason,) = result.review
    assert (result.answer, result.confidence < 0.9) == ("86.40", True)
    assert all(f"{x}: " in reason for x in ("away", "broken", "locked", "loop"))
    assert qa.ask(folder, GLOBEX).review[0].count("locked") == 0
