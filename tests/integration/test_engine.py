"""The scheduler and its caches: however work is mixed or reused, each answer is the same."""

import json
import tempfile
import threading
from pathlib import Path

import jsonschema
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Done, Token
from mplug_docowl.system.storage import derived_key
from tests.support.engines import ManualRunner, load
from tests.support.paths import CHART, INVOICE

pytestmark = pytest.mark.usefixtures("no_gradients")

SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLength": 12}, "kind": {"enum": ["a", "b"]}},
    "required": ["name", "kind"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def family(tiny):
    return load(tiny)


def text_of(job):
    assert isinstance(job.events[-1], Done), job.events[-1]
    return job.events[-1].text


requests = st.fixed_dictionaries(
    {
        "text": st.sampled_from(["a", "what is it", "what is that", "ab" * 200]),
        "image": st.sampled_from([None, CHART, INVOICE]),
        "page_text": st.sampled_from(["", "Total 12\n" * 40]),
        "temperature": st.sampled_from([0, 1]),
        "max_tokens": st.integers(1, 20),
    }
)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(requests, st.integers(0, 12), st.booleans()), min_size=1, max_size=7),
    st.integers(1, 4),
    st.sampled_from([0, 1, None]),
)
def test_any_mix_of_work_gives_each_its_own_answer(family, plan, max_batch, cache_mb):
    with tempfile.TemporaryDirectory() as folder:
        bench = ManualRunner(family, Path(folder), max_batch=max_batch, memory_cache_mb=cache_mb)
        kept = []
        for request, num_steps, is_cancelled in plan:
            job = bench.add(**request)
            for _ in range(num_steps):
                bench.runner.step()
            if is_cancelled:
                job.is_over = True
            else:
                kept.append((request, job))
        bench.finish()
        bench.runner.close()
        for request, job in kept:
            assert (
                job.output
                == ManualRunner(family, Path(folder), 0, speculate=False).run(**request).output
            )
        cache = bench.runner._prefix_cache
        assert cache.num_bytes <= cache._max_bytes
        assert not any(prefix.is_in_use for prefix in cache._prefixes)


@pytest.mark.parametrize("load_8bit", [False, True])
def test_drafting_saves_steps_and_changes_no_token(tiny, tmp_path, load_8bit):
    family, outputs, steps = load(tiny, exact=False, load_8bit=load_8bit), [], []
    for speculate in (False, True):
        bench = ManualRunner(family, tmp_path, 0, speculate=speculate)
        job, count = bench.add("Copy this.", max_tokens=150), 0
        while bench.runner.has_work:
            bench.runner.step()
            count += 1
        outputs.append(job.output)
        steps.append(count)
    assert outputs[0] == outputs[1]
    assert steps[1] < 0.8 * steps[0]


def test_a_new_page_does_not_hold_up_a_stream(family, tmp_path):
    bench = ManualRunner(family, tmp_path)
    running = bench.add("a", max_tokens=100, temperature=1)
    bench.runner.step()
    new = bench.add("b", INVOICE, page_text="x" * 1500)
    num_steps = 0
    while not new.output:
        before = len(running.output)
        bench.runner.step()
        num_steps += 1
        assert len(running.output) > before
    assert num_steps > 10


def test_a_page_is_read_once_and_survives_a_restart(family, tmp_path):
    bench = ManualRunner(family, tmp_path)
    first, twin = bench.add("one", INVOICE), bench.add("two", INVOICE)
    bench.finish()
    bench.runner.close()
    assert first.num_cached_tokens == 0
    assert twin.num_cached_tokens > 100
    again = ManualRunner(family, tmp_path).run("one", INVOICE)
    assert (again.num_cached_tokens, again.output) == (twin.num_cached_tokens, first.output)
    assert bench.runner._prefix_cache.num_bytes > 0
    other = ManualRunner(family, tmp_path).run("one", CHART)
    assert (other.num_cached_tokens, len(other.output)) == (0, 24)


def test_a_page_too_long_for_memory_is_not_read_again_while_it_is_written(family, tmp_path):
    bench, may_write = ManualRunner(family, tmp_path, memory_cache_mb=0), threading.Event()
    put = bench.disk.put
    bench.disk.put = lambda *entry: may_write.wait(10) and put(*entry)
    page = {"image": CHART, "page_text": "Total 12\n" * 40, "has_pixels": False}
    first, second = (bench.run("what is it", **page) for _ in range(2))
    may_write.set()
    bench.runner.close()
    third = bench.run("what is it", **page)
    assert second.num_cached_tokens == third.num_cached_tokens > 0
    assert first.output == second.output == third.output


def test_streams_on_a_page_hold_it_once(family, tmp_path):
    held = []
    for count in (1, 8):
        bench = ManualRunner(family, tmp_path, 0)
        jobs = [bench.add(f"{n}?", INVOICE, page_text="x" * 1500) for n in range(count)]
        while not jobs[-1].output:
            bench.runner.step()
        held.append(bench.runner._prefix_cache.num_bytes)
    assert held[1] < 1.5 * held[0]


@pytest.mark.parametrize("load_8bit", [False, True])
def test_questions_about_one_page_are_prefilled_in_one_step(tiny, tmp_path, load_8bit):
    family, questions = load(tiny, exact=False, load_8bit=load_8bit), ["one", "two two", "three"]
    bench = ManualRunner(family, tmp_path, 0)
    alone = [bench.run(question, INVOICE).output for question in questions]
    jobs = [bench.add(question, INVOICE) for question in questions]
    other = bench.add("one", CHART)
    bench.runner.step()
    assert [len(job.output) for job in (*jobs, other)] == [1, 1, 1, 0]
    assert jobs[-1].num_cached_tokens == jobs[0].num_cached_tokens > 0
    bench.finish()
    assert [job.output for job in jobs] == alone


def test_a_page_that_is_only_text_is_kept_and_erased_as_its_files_own(family, tmp_path):
    bench = ManualRunner(family, tmp_path)

    def cached(sha256):
        key = derived_key([sha256], "page")  # no file has this name, so it cannot be drawn
        return bench.run("one", key, page_text="Total 12\n" * 9, has_pixels=False).num_cached_tokens

    assert [bool(cached(sha256)) for sha256 in "abab"] == [False, False, True, True]
    bench.runner.forget({"a"})
    bench.disk.forget({"a"})
    assert [bool(cached(sha256)) for sha256 in "ab"] == [False, True]


def test_a_prompt_may_end_with_its_picture(family, tmp_path):
    outputs = []
    for _ in ("read", "from the disk"):
        bench = ManualRunner(family, tmp_path)
        outputs += [bench.run(None, INVOICE, role="raw").output for _ in range(2)]
        bench.runner.close()
    assert outputs == [outputs[0]] * 4


def test_damaged_entries_are_discarded(family, tmp_path):
    bench = ManualRunner(family, tmp_path)
    first = bench.run("one", INVOICE)
    bench.runner.close()
    for path in tmp_path.iterdir():
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    again = ManualRunner(family, tmp_path).run("one", INVOICE)
    assert (again.num_cached_tokens, again.output) == (0, first.output)


@pytest.mark.parametrize(
    "options", [{}, {"temperature": 1, "top_p": 0.9}, {"schema": SCHEMA, "temperature": 1}]
)
def test_an_answer_can_be_resumed_at_any_token(family, tmp_path, options):
    whole = ManualRunner(family, tmp_path).run("Go.", max_tokens=50, **options)
    tokens = [event for event in whole.events if isinstance(event, Token)]
    for cut in range(len(tokens) + 1):
        rest = ManualRunner(family, tmp_path).run(
            "Go.", max_tokens=50, resume=tokens[:cut], **options
        )
        assert text_of(rest) == text_of(whole)
        assert [e.text for e in rest.events if isinstance(e, Token)] == [
            t.text for t in tokens[cut:]
        ]


def test_a_schema_is_enforced(family, tmp_path):
    for seed in range(8):
        job = ManualRunner(family, tmp_path).run(
            "?", schema=SCHEMA, temperature=1, seed=seed, max_tokens=200
        )
        jsonschema.validate(json.loads(text_of(job)), SCHEMA)


def test_a_loop_is_cut_short_and_reported(family, tmp_path):
    job = ManualRunner(family, tmp_path).run("Go.", max_tokens=2000, presence_penalty=-100)
    assert job.events[-1].finish_reason == "repetition"
    assert len(job.output) < 500


def test_an_overlong_prompt_is_refused_before_any_work(family, tmp_path):
    with pytest.raises(DocOwlError, match=r"has 50\d\d tokens.*holds 4096"):
        ManualRunner(family, tmp_path).add("x" * 5000)


@pytest.mark.parametrize("room", [0, 1, 2])
def test_running_out_of_memory_sheds_load_before_it_fails_a_request(
    family, tmp_path, monkeypatch, room
):
    expected = [ManualRunner(family, tmp_path).run(text).output for text in "abcd"]
    extend = family.decoder.extend

    def cramped(x, spans, is_image=None):
        if len(spans) > room:
            raise torch.OutOfMemoryError
        return extend(x, spans, is_image)

    monkeypatch.setattr(family.decoder, "extend", cramped)
    bench = ManualRunner(family, tmp_path)
    jobs = [bench.add(text) for text in "abcd"]
    bench.finish()
    if room:
        assert [job.output for job in jobs] == expected
    else:
        assert [job.events[-1].code for job in jobs] == ["out_of_memory"] * 4


@pytest.mark.parametrize("speculate", [False, True])
def test_the_step_that_a_gpu_captures_gives_the_same_answers(family, tmp_path, speculate):
    """Without a GPU it has the same fixed shapes, and is run in place of being replayed."""
    outputs = []
    for uses_graphs in (False, True):
        bench = ManualRunner(family, tmp_path, 0, speculate=speculate)
        bench.runner._decode._uses_graphs = uses_graphs
        plan = [("a", INVOICE, 20), ("b", None, 40), ("c", INVOICE, 400)]
        jobs = [bench.add(text, image, max_tokens=n, temperature=0.5) for text, image, n in plan]
        bench.finish()
        outputs.append([job.output for job in jobs])
    assert outputs[0] == outputs[1]
