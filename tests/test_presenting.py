"""What a model is shown of a page."""

import asyncio
from types import SimpleNamespace

from mplug_docowl.answers.presenting import TEXT_CHARS, present
from mplug_docowl.generation import ModelProfile, Tiling
from mplug_docowl.options import Options
from mplug_docowl.protocol import FileRef
from mplug_docowl.structure import Line
from tests.scripted import page_of

PROFILE = ModelProfile("any", Tiling(512, {"low": 0, "auto": 6, "high": 12}, min_tiles=2))
PIXELS_ALONE = ModelProfile("any", Tiling(448, {"auto": None}), takes_page_text=False)


def shown(texts, question, char_width=0.01, max_chars=TEXT_CHARS, profile=PROFILE, **options):
    step = 1 / max(len(texts), 1)
    rows = tuple(
        (Line(text, (0, i * step, len(text) * char_width, (i + 0.8) * step)),)
        for i, text in enumerate(texts)
    )

    async def page(_number):
        return page_of(rows, (1700, 2200))

    async def rotation(_number):
        return 0.0

    resources = SimpleNamespace(options=Options(**options))
    document = SimpleNamespace(
        resources=resources, file=FileRef("id", "hash", "name"), page=page, rotation=rotation
    )
    return asyncio.run(present(document, 1, profile, question, max_chars))


ROWS = [f"item{n} costs {n}.00" for n in range(200)]


def test_smaller_print_gets_more_tiles_and_the_nearest_row_is_repeated():
    large, small = (shown(ROWS, "What does item77 cost?", width) for width in (0.02, 0.005))
    assert (large.picture.max_tiles, small.picture.max_tiles) == (2, 6)
    assert large.reminder == "item77 costs 77.00\n\n"


def test_a_page_is_the_same_for_every_question_unless_it_is_too_big_to_read_whole():
    def keys(width):
        return [shown(ROWS, f"item{n}?", width).picture.key for n in (3, 4, 190)]

    assert len(set(keys(0.01))) == 1
    near, nearby, far = keys(0.001)
    assert near == nearby != far


def test_long_text_keeps_both_ends_and_what_is_asked_for():
    text = shown(ROWS, "item77?", max_chars=300).picture.text
    assert len(text) < 350
    assert all(ROWS[n] in text for n in (0, 77, 199))


def test_no_text_is_added_to_a_photo_or_for_a_model_that_takes_none_or_under_exact():
    assert shown(["EXIT"], "What is it?").picture.text == ""
    for options in ({"exact": True}, {"profile": PIXELS_ALONE}):
        view = shown(ROWS, "item77?", **options)
        assert (view.picture.text, view.picture.max_tiles, view.reminder) == ("", None, "")
