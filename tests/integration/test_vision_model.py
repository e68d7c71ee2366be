"""When the vision model is asked, and what it is and is not allowed to say."""

from dataclasses import replace

import pytest
from PIL import Image

from mplug_docowl.answers.weighing import withheld_if_unlikely
from mplug_docowl.protocol import Request, Turn
from mplug_docowl.qa.reply import Reply
from mplug_docowl.tasks.session import local_file
from tests.support.pages import pdf
from tests.support.reader import Reader
from tests.support.sample_tables import FILES
from tests.support.scripted import ScriptedModel, run, session_with, text_of

NOTICE = [
    [
        "Harbour office notice to all crews",
        "Berth 14 closed until the spring",
        "Balance brought forward (1,240.50) on account",
        "Clearance under the bridge 3.5m at high water",
    ]
]


def answer(script, question, **profile):
    return run(ScriptedModel(script, **profile), {"a.pdf": NOTICE}, question)[0].answer


def invoice(canvas):
    canvas.put(60, 70, "Larch Joinery Ltd", 18, "Helvetica-Bold")
    canvas.put(60, 90, "8 Mill Lane, Otley LS21 1AA")
    canvas.put(400, 70, "INVOICE", 18, "Helvetica-Bold")
    canvas.put(400, 90, "Date: 14 May 2026")
    rows = [("Item", "Qty", "Price", "Amount"), ("Shelf", "2", "40.00", "80.00")]
    rows += [("Door", "1", "120.00", "120.00"), ("", "", "Net", "200.00")]
    canvas.table(160, [*rows, ("", "", "VAT", "40.00"), ("", "", "Total", "240.00")])


@pytest.fixture(scope="module")
def model():
    return ScriptedModel({"": "seen"})


@pytest.fixture(scope="module")
def ask(model, tmp_path_factory):
    folder, session = tmp_path_factory.mktemp("stages"), session_with(model)
    (folder / "invoice.pdf").write_bytes(pdf(invoice))
    Image.effect_mandelbrot((400, 300), (-2, -1, 1, 1), 50).save(folder / "photo.png")

    def ask_about(name, first, *rest):
        turns = [Turn("user", (local_file(folder / name), first))]
        turns += (Turn("user" if n % 2 else "assistant", (text,)) for n, text in enumerate(rest))
        return session.run(Request("ask", tuple(turns))).answer

    yield ask_about
    session.close()


def test_a_trusted_model_is_told_that_it_may_decline():
    script = {'answer "not stated"': "Not stated.", "": "14"}
    assert answer(script, "Which berth is free?", trust="high").basis == "none"
    assert answer(script, "Which berth is free?").answer == "14"


@pytest.mark.parametrize(("said", "basis"), [("€", "model"), ("-", "none"), ("N/A.", "none")])
def test_a_lone_symbol_is_an_answer_and_a_dash_is_not(said, basis):
    assert answer({"": said}, "What is it?").basis == basis


@pytest.mark.parametrize(("said", "given"), [("1,240.50", "(1,240.50)"), ("3.5.", "3.5m")])
def test_a_figure_gets_back_its_sign_or_unit(said, given):
    assert answer({"": said}, "What is it?").answer == given


def test_one_printed_value_does_not_fill_two_unrelated_fields():
    model = ScriptedModel({"yes or no": "Yes", "the crew size": ("14", 0.5), "": "14"})
    schema = {"properties": {"crew_size": {}, "berth": {}, "berth_number": {}}}
    done, _ = run(model, {"a.pdf": NOTICE}, kind="extract", schema=schema)
    assert done.extraction.data == {"crew_size": None, "berth": "14", "berth_number": "14"}


def test_a_model_that_is_known_to_be_small_is_loaded_only_for_what_the_text_lacks(tmp_path):
    with Reader(tmp_path, {"": "seen"}) as reader:
        reader.model.is_known_to_be_small = True
        assert reader.ask(pdf(invoice), "What is the total?").answer == "240.00"
        assert reader.ask(pdf(invoice), "What is the IBAN?").basis == "none"
        assert reader.extract(pdf(invoice), total={"type": "number"}).data == {"total": 240}
        assert (reader.model.num_loads, reader.model.prompts) == (0, [])
        assert reader.ask(pdf(invoice), "Summarize this.").answer == "seen"
        assert reader.model.num_loads == 1


def test_a_trusted_model_reads_values_but_leaves_sums_to_the_reader(tmp_path):
    with Reader(tmp_path, {"": "seen"}) as reader:
        reader.model.profile = replace(reader.model.profile, trust="high")
        assert reader.ask(FILES["harvest"], "What was rye in 2020?").answer == "seen"
        question = "What is the change in rye from 2019 to 2020?"
        assert reader.ask(FILES["harvest"], question).calculation == "815 - 760 = 55"


def test_without_its_reader_a_server_says_so_and_the_vision_model_answers(tmp_path):
    (path := tmp_path / "invoice.pdf").write_bytes(pdf(invoice))
    session = session_with(ScriptedModel({"": "seen"}), reader_model="/nowhere")
    request = Request("ask", (Turn("user", (local_file(path), "What is the total?")),))
    assert session.run(request).answer.answer == "seen"
    assert ["the vision model answers alone" in x for x in session._resources.degraded] == [True]
    session.close()


def test_a_language_that_the_reader_lacks_is_named_and_never_surely_not_there(reader):
    result = reader.ask(pdf(invoice), "Какой номер телефона продавца?")
    assert (result.answer, result.confidence) == ("", 0)
    assert "this is another language" in result.review[0]


def test_an_unlikely_guess_is_withheld_and_named():
    guess = withheld_if_unlikely(Reply("14", "model", [], 0.05))
    assert (guess.text, guess.basis, guess.confidence) == ("", "none", 0)
    assert guess.review == ['the best guess, "14", is unlikely to be right']
    assert withheld_if_unlikely(Reply("14", "model", [], 0.3)).text == "14"


def test_only_a_follow_up_is_shown_the_history(ask, model):
    for question, is_shown in (("What colour is it?", True), ("Which colour is the logo?", False)):
        ask("invoice.pdf", "What wood is the door made of?", "Oak", question)
        assert ("Oak" in text_of(model.prompts[-1])) == is_shown


def test_a_picture_is_the_evidence_for_what_is_seen_in_it(ask):
    result = ask("photo.png", "What shape is this?")
    ((left, top, right, bottom),) = (place.box for place in result.evidence)
    assert (result.answer, result.basis, result.found) == ("seen", "model", False)
    assert (right - left) * (bottom - top) > 0.3
