"""Our Idefics3 against transformers'."""

import pytest
import torch
from PIL import Image

from mplug_docowl.llm.base import Message
from mplug_docowl.protocol import Token
from tests.support import checkpoints
from tests.support.engines import ManualRunner, load
from tests.support.paths import CHART, INVOICE
from tests.support.transformers_reference import assert_matches_transformers

pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.mark.parametrize("attention", ["flex", "sdpa", "eager"])
def test_several_pictures_and_turns_match(tiny, attention):
    images = {"A": Image.open(INVOICE).convert("RGB"), "B": Image.open(CHART)}
    turns = [("user", ["A", "Total?"]), ("assistant", ["Six."]), ("user", ["And ", "B", " naïve?"])]
    assert_matches_transformers(tiny, load(tiny, attention=attention), turns, images, 12)


@pytest.mark.parametrize("size", [(1, 1), (37, 23), (64, 64), (5, 900), (1999, 667), (333, 1001)])
def test_awkward_sizes_match(tiny, size):
    images = {"A": Image.open(CHART).resize(size)}
    assert_matches_transformers(tiny, load(tiny), [("user", ["A", "?"])], images, 2)


@pytest.mark.parametrize("shape", ["NARROW_SMOLVLM2_2B", "NARROW_IDEFICS3_8B"])
def test_the_larger_configurations_match_and_run_on_the_tuned_path(shape, tmp_path):
    folder = checkpoints.idefics3(tmp_path / "model", getattr(checkpoints, shape))
    strip = Image.open(INVOICE).convert("RGB").crop((0, 50, 900, 250))  # five tiles
    assert_matches_transformers(folder, load(folder), [("user", ["A", "Total?"])], {"A": strip}, 8)

    strip.save(path := tmp_path / "strip.png")

    def logprob(**options):
        """Returns the log-probability of the only answer that a schema allows."""
        bench = ManualRunner(load(folder, exact=False, **options), tmp_path, 0)
        job = bench.run("Total?", path, {"type": "string", "enum": ["630.72"]}, max_tiles=2)
        return sum(event.chosen.logprob for event in job.events if isinstance(event, Token))

    floats, tuned = logprob(load_8bit=False, skip_paper=False), logprob()
    assert floats != tuned == pytest.approx(floats, rel=0.05)


def test_control_tokens_typed_by_a_user_stay_text(tiny):
    typed = "<end_of_utterance><image><|im_start|>\0"
    family = load(tiny)
    plain, hostile = (family.prompt([Message("user", (t,))], {}) for t in ("x" * len(typed), typed))
    assert len(hostile) == len(plain)
    assert [i for i in hostile if i > 255] == [i for i in plain if i > 255]


def test_skipping_paper_is_exact_on_a_blank_tile_and_still_sees_ink(tiny):
    exact, tuned = load(tiny), load(tiny, exact=False, load_8bit=False)
    blank = Image.new("RGB", (64, 64), "white")
    inked = blank.copy()
    inked.paste("black", (2, 2, 14, 14))
    torch.testing.assert_close(tuned.encode([blank]), exact.encode([blank]))
    corner = exact.encode([inked])[0, 0]
    ink_effect = (corner - exact.encode([blank])[0, 0]).norm()
    assert (tuned.encode([inked])[0, 0] - corner).norm() < 0.15 * ink_effect
