"""A folder, or several files, from Python: real files and decoders around a scripted model."""

import json
import os
from unittest.mock import patch

import pytest

from mplug_docowl import DocOwlError
from mplug_docowl.retrieval.collection import folders
from mplug_docowl.tasks.collection import ingest
from tests.support import drawing
from tests.support.collection_files import bill, bills, scripted_qa
from tests.support.commands import FAST_MODEL, docowl_in_process
from tests.support.paths import INVOICE

GLOBEX = "What is the total due on the invoice from Globex Corp.?"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def qa(cache):
    with scripted_qa(cache) as made:
        yield made


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "papers").mkdir()
    for name, content in bills().items():
        (tmp_path / "papers" / name).write_bytes(content)
    return tmp_path / "papers"


def source(result):
    return result.answer, result.evidence[0].filename, result.evidence[0].page


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (GLOBEX, ("86.40", "1.pdf", 3)),
        ("What is the total due on the Cafe Muller invoice?", ("15.75", "2.pdf", 3)),
        ("what is the total due on the invoice from northwind?", ("120.00", "0.pdf", 3)),
        ("What is the total due of invoice 7002?", ("86.40", "1.pdf", 3)),
        ("In 2.pdf, what is the invoice number?", ("7003", "2.pdf", 1)),
    ],
)
def test_a_name_on_one_page_is_joined_to_a_value_on_another(qa, folder, question, expected):
    result = qa.ask(folder, question)
    assert (source(result), result.review) == (expected, [])
    assert result.evidence[0].file_id == str(folder / expected[1])


def test_several_files(qa, folder):
    assert source(qa.ask(sorted(folder.iterdir()), GLOBEX)) == ("86.40", "1.pdf", 3)


@pytest.mark.parametrize(
    ("question", "review"),
    [
        ("What is the total due on the invoice from Initech?", ['no file has "Initech"']),
        ("What is the total due of invoice 9999?", ['no file has "9999"']),
        ("What is the total due from Globex Traders?", ['no file has "Globex Traders"']),
        ("What is the IBAN on the Globex invoice?", []),
    ],
)
def test_nothing_is_invented(qa, folder, question, review):
    result = qa.ask(folder, question)
    assert (result.answer, result.basis, result.evidence, result.review) == ("", "none", [], review)


@pytest.mark.parametrize("absent", ["flight gate", "phone number", "weight"])
def test_a_near_miss_is_not_answered_with_confidence(qa, folder, absent):
    """The reader does not always decline these, which the manual lists among its limits."""
    result = qa.ask(folder, f"What is the {absent} on the Globex invoice?")
    assert not result.answer or result.confidence < 0.7


def test_a_question_that_fits_several_files_says_so(qa, folder):
    result = qa.ask(folder, "What is the total due?")
    (reason,) = result.review
    assert result.confidence <= 0.5
    assert all(total in result.answer + reason for total in ("120.00", "86.40", "15.75"))


def test_a_name_that_is_a_row_of_a_ledger_stays_in_the_question(qa, folder):
    rows = [("Invoice", "Amount"), ("5501", "10.00"), ("5502", "25.00"), ("Total", "35.00")]
    (folder / "ledger.csv").write_text("\n".join(map(",".join, rows)))
    assert source(qa.ask(folder, "What is the amount of invoice 5502?")) == (
        "25.00",
        "ledger.csv",
        1,
    )


def test_each_file_gives_a_row_and_a_bad_one_its_reason(qa, folder):
    (folder / "a|b.pdf").write_bytes(drawing.text_pdf([("Notice", "Room: 12", "Floor: 3")] * 4))
    (folder / "cut.pdf").write_bytes(bill("Initech", "1.00")[:300])
    result = qa.ask(folder, "For each file, what is the total due?")
    assert [(x.filename, x.answer) for x in result.files[:3]] == [
        ("0.pdf", "120.00"),
        ("1.pdf", "86.40"),
        ("2.pdf", "15.75"),
    ]
    lines = result.answer.splitlines()
    assert lines[2::4] == ["| 0.pdf | 120.00 | 3 |", "| cut.pdf | (see review) |  |"]
    assert lines[5].startswith("| a\\|b.pdf |")
    assert "damaged" in result.files[-1].review[0]
    other = qa.ask(folder, GLOBEX)
    assert other.answer == "86.40"
    assert other.review[0].startswith("some files could not be read: cut.pdf: the PDF is")
    only = qa.ask(folder, "What is the total due of each invoice from Globex?")
    assert [(x.filename, x.answer) for x in only.files] == [("1.pdf", "86.40")]


def test_which_files(qa, folder):
    assert qa.ask(folder, "Which files mention Globex?").answer == "1.pdf"
    assert qa.ask(folder, "Which invoices mention a transfer?").answer == "0.pdf; 1.pdf; 2.pdf"
    assert qa.ask(folder, "Which files mention Initech?").basis == "none"


def test_a_second_run_reads_only_what_changed(qa, folder, cache):
    qa.search(folder, "total")
    (folder / "0.pdf").unlink()
    (folder / "1.pdf").write_bytes(bill("Globex Corporation", "99.99"))
    (folder / "old").mkdir()
    (folder / "old" / os.fsdecode(b"r\xe9el.pdf")).write_bytes(bill("Initech", "5.00"))
    with (
        patch.object(folders, "_sha256", wraps=folders._sha256) as hashed,
        patch.object(ingest, "read", wraps=ingest.read) as read,
    ):
        assert qa.ask(folder, GLOBEX).answer == "99.99"
        assert (hashed.call_count, read.call_count) == (2, 2)
        (folder / "2.pdf").touch()
        assert qa.ask(folder, "What is the total due on the Initech invoice?").answer == "5.00"
        assert (hashed.call_count, read.call_count) == (3, 2)
    assert qa.search(folder, "Northwind") == []


def test_a_damaged_index_is_made_afresh(qa, folder, cache):
    qa.search(folder, "total")
    for path in (cache / "folders").iterdir():
        path.write_bytes(b"?" * 5000)
    assert qa.ask(folder, GLOBEX).answer == "86.40"


def test_what_cannot_be_read_is_named_and_no_link_leads_out(qa, folder):
    (folder.parent / "secret.pdf").write_bytes(bill("Initech", "5.00"))
    (folder / "link.pdf").symlink_to(folder.parent / "secret.pdf")
    (folder / "above").symlink_to(folder.parent)
    (folder / "scan.png").write_bytes(INVOICE.read_bytes())
    assert qa.search(folder, "Initech") == []
    (reason,) = qa.ask(folder, GLOBEX).review
    assert "link.pdf: it is a link that leads out" in reason
    assert "scan.png: it needs OCR" in reason


def test_bad_input(qa, folder, tmp_path):
    (tmp_path / "empty").mkdir()
    for given_folder, options, message in [
        (tmp_path / "empty", {"question": "What?"}, "there are no files"),
        (folder, {"question": " "}, "the question is empty"),
        (folder, {"question": "What?", "pages": "1"}, "no `pages`"),
        (folder, {"task": "markdown"}, "only the tasks"),
    ]:
        with pytest.raises(DocOwlError, match=message):
            qa.ask(given_folder, **options)


def test_the_command(folder, tiny, cache_dir):
    flags = (*FAST_MODEL, "--model", tiny, "--cache-dir", cache_dir)
    result = docowl_in_process("ask", folder, GLOBEX, *flags)
    assert (result.returncode, result.stdout) == (0, "86.40\n")
    assert "1.pdf, page 3, confidence" in result.stderr
    missing = docowl_in_process(
        "ask", folder, "Who wrote the letter from Initech?", "--json", *flags
    )
    assert json.loads(missing.stdout)["basis"] == "none"
