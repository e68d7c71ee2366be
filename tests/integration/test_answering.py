"""From a request to its answer, with a scripted model."""

import pytest

from mplug_docowl.errors import DocOwlError
from mplug_docowl.llm.base import BoxFormat, SchemaNotFollowed, Tiling
from mplug_docowl.protocol import Evidence, Token, Usage
from tests.support.scripted import ScriptedModel, run, text_of

INVOICE = [["Northern Frieght Services", "Invoice 70315", "Total due 630.72", "Status: paid"]]
MANUAL = [
    ["Kettle manual", "Read this before the first use"],
    ["The warranty card is in the box", "Keep the warranty card dry"],
    ["The warranty lasts 24 months"],
    ["Descale the kettle every month"],
    ["The cord is 75 cm long, and stows in the base"],
]


def answer(script, files, question, profile=None, **request):
    return run(ScriptedModel(script, **profile or {}), files, question, **request)[0].answer


def extraction(script, properties, **profile):
    model = ScriptedModel(script, **profile)
    done, _ = run(model, {"a.pdf": INVOICE}, kind="extract", schema={"properties": properties})
    return done.extraction


def test_an_answer_comes_with_its_place_and_is_streamed():
    model = ScriptedModel({"total": "630.72."})
    done, events = run(model, {"a.pdf": INVOICE}, "Give me the total.")
    result = done.answer
    assert (result.answer, result.found, result.basis) == ("630.72", True, "quoted")
    assert result.confidence > answer({"": "7"}, {"a.pdf": INVOICE}, "What else?").confidence
    assert result.evidence == [
        Evidence(1, (0, 0.2, 0.5, 0.3), "Total due 630.72", "id-a.pdf", "a.pdf")
    ]
    assert [event.text for event in events if isinstance(event, Token)] == ["630.72."]
    assert text_of(model.prompts[0]) == (
        "Text on the page:\nNorthern Frieght Services\nInvoice 70315\nTotal due 630.72\n"
        "Status: paid\n\nTotal due 630.72\n\nGive me the total. Give a very brief answer."
    )


def test_the_next_page_is_tried_until_one_convinces_and_nothing_is_streamed():
    model = ScriptedModel({"in the box": ("A year", 0.1), "lasts": "24 months"})
    done, events = run(model, {"m.pdf": MANUAL}, "What does the warranty card cover?")
    assert (done.answer.answer, done.answer.page, done.answer.pages_read) == (
        "24 months",
        3,
        [2, 3],
    )
    assert done.usage == Usage(200, 2)
    assert not [event for event in events if isinstance(event, Token)]


def test_one_question_spans_files():
    files = {"a.pdf": INVOICE, "m.pdf": MANUAL}
    model = ScriptedModel({"cord": "75 cm", "total": "630.72"})
    done, _ = run(model, files, "How long is the cord?")
    assert [(x.filename, x.file_id, x.page) for x in done.answer.evidence] == [
        ("m.pdf", "id-m.pdf", 5)
    ]
    assert (done.pages_read, done.answer.pages_ranked) == ({"id-m.pdf": [5]}, [5, 1, 2, 3, 4])
    assert run(model, files, "What is the total?")[0].answer.evidence[0].filename == "a.pdf"


def test_the_fields_of_a_record_may_come_from_several_files():
    model = ScriptedModel({"the cord[?]": "75 cm", "the total due[?]": "630.72"})
    schema = {"properties": {"cord": {}, "total_due": {"type": "number"}}}
    done, _ = run(model, {"a.pdf": INVOICE, "m.pdf": MANUAL}, kind="extract", schema=schema)
    assert done.extraction.data == {"cord": "75 cm", "total_due": 630.72}
    places = [field.evidence[0] for field in done.extraction.fields.values()]
    assert [(place.filename, place.page) for place in places] == [("m.pdf", 5), ("a.pdf", 1)]


@pytest.mark.parametrize(
    ("trust", "expected"),
    [("low", "Northern Frieght Services"), ("high", "Northern Freight Services")],
)
def test_the_page_corrects_only_a_model_of_low_trust(trust, expected):
    script = {"": "Northern Freight Services"}
    result = answer(script, {"a.pdf": INVOICE}, "Who sent it?", {"trust": trust})
    assert (result.answer, result.evidence[0].text) == (expected, "Northern Frieght Services")


@pytest.mark.parametrize(("trust", "expected"), [("low", None), ("high", "Blue")])
def test_a_doubtful_value_that_the_text_lacks_stands_only_on_trust(trust, expected):
    script = {"Is there": "Yes", "colour": ("Blue", 0.3)}
    assert extraction(script, {"colour": {}}, trust=trust).data == {"colour": expected}


@pytest.mark.parametrize(
    ("profile", "searched", "chatted"),
    [
        ({}, [2], [1, 2, 3]),
        ({"pages_per_prompt": 4}, [1, 2, 3, 4], [1, 2, 3, 4]),
        ({"max_pictures": 1}, [2], [2]),
    ],
)
def test_the_profile_says_how_many_pages_a_prompt_has(profile, searched, chatted):
    for kind, expected in (("ask", searched), ("chat", chatted)):
        model = ScriptedModel({"": "in the box"}, **profile)
        done, _ = run(model, {"m.pdf": MANUAL}, "Where is the warranty card?", kind)
        assert done.pages_read == {"id-m.pdf": expected}
        assert [len(prompt.pictures) for prompt in model.prompts] == [len(expected)]


def test_a_model_that_points_is_asked_to_only_where_there_is_no_text_or_under_exact():
    pointing = {"prompts": {"find": "Locate {question}"}, "box_format": BoxFormat("<at>", 10)}
    for files, options in (({"a": [[]]}, {}), ({"a": INVOICE}, {"exact": True})):
        script = {"Locate 70315": "<at>1,2,3,4"}
        pointed = answer(script, files, "70315", pointing, task="find", options=options)
        assert [place.box for place in pointed.evidence] == [(0.1, 0.2, 0.3, 0.4)]
    searched = answer({}, {"a": INVOICE}, "70315", pointing, task="find")
    assert [place.box for place in searched.evidence] == [(0, 0.1, 0.5, 0.2)]


def test_a_detail_is_honoured_or_reported():
    for budgets, max_tiles, num_reports in (({"auto": 6, "high": 12}, 12, 0), ({"auto": 6}, 6, 1)):
        model = ScriptedModel({"": "x"}, tiling=Tiling(512, budgets))
        run(model, {"a.pdf": INVOICE}, "What?", detail="high")
        assert model.prompts[0].pictures[0].max_tiles == max_tiles
        assert ["no `detail: high`" in reason for reason in model.degraded] == [True] * num_reports


def test_our_own_text_is_shortened_before_a_prompt_is_too_long():
    too_long = DocOwlError("context_length_exceeded", "too long")
    model = ScriptedModel({"(row.*){6}": too_long, "": "7"})
    page = [f"row {n} of the list" for n in range(9)]
    assert run(model, {"a.pdf": [page]}, "Which is 7?")[0].answer.answer == "7"
    assert [text_of(prompt).count("row") for prompt in model.prompts] == [10, 5]
    with pytest.raises(DocOwlError, match="too long"):
        run(ScriptedModel({"": too_long}), {"a.pdf": [page]}, "Which?")


def test_a_page_is_prefilled_ahead_only_for_a_model_that_keeps_it():
    for caches_pictures, expected in ((True, [0]), (False, [])):
        model = ScriptedModel({"": ""}, caches_pictures=caches_pictures)
        run(model, {"a.pdf": INVOICE}, kind="prepare")
        assert [prompt.sampling.max_tokens for prompt in model.prompts] == expected


def test_values_are_typed_and_an_absent_one_is_null():
    script = {
        "passport.*yes or no": "No",
        "the (invoice|passport)[?]": "70315",
        "total due[?]": "$630.72",
        "Choose from": "Paid.",
    }
    properties = {
        "invoice": {"type": "integer"},
        "total_due": {"type": "number"},
        "passport": {"type": "string"},
        "payment": {"properties": {"status": {"enum": ["open", "paid"]}}},
    }
    result = extraction(script, properties)
    assert result.data == {
        "invoice": 70315,
        "total_due": 630.72,
        "passport": None,
        "payment": {"status": "paid"},
    }
    assert [x.basis for x in result.fields.values()] == ["quoted", "quoted", "none", "quoted"]
    assert [x.confidence > 0.5 for x in result.fields.values()] == [True, True, False, True]


def test_a_list_is_believed_as_far_as_the_page_has_it():
    def numbers(reply):
        result = extraction({"JSON": reply}, {"numbers": {"type": "array"}})
        return result.data["numbers"], result.fields["/numbers"].confidence

    whole, sure = numbers("[70315, 630.72]")
    assert (whole, sure > 0.5) == ([70315, 630.72], True)
    assert numbers("[70315, 99]") == ([70315, 99], pytest.approx(sure / 2, abs=0.001))
    assert numbers("[98, 99]") == (None, 0)
    assert numbers(SchemaNotFollowed("model_server_failed", "it broke it")) == (None, 0)
