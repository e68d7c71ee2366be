"""The text models' own code against transformers', and their process when it fails."""

import asyncio
import os
import shutil
import sys

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from mplug_docowl.llm import text_models
from mplug_docowl.llm.text_messages import TextCheckpoint
from mplug_docowl.llm.text_models import NoTextModel, TextModels
from mplug_docowl.modeling.text import heads
from mplug_docowl.modeling.text.bert import Bert
from tests.support.processes import helpers_of

QUESTION, TEXTS = "when is it due", ["it is due in may or june", "pay it", "may " * 500]
WORDS = "[CLS] [PAD] [SEP] [UNK] when is it due in may or june pay"


def checkpoint(folder, name):
    tokenizer = Tokenizer(models.WordLevel({x: n for n, x in enumerate(WORDS.split())}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    kind, is_ranker = getattr(transformers, name), name.startswith("Bert")
    config = kind.config_class(
        vocab_size=16,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=48,
        initializer_range=0.3,
        pad_token_id=1,
        type_vocab_size=2 if is_ranker else 1,
        num_labels=1 if is_ranker else 2,
    )
    torch.manual_seed(0)
    model = kind(config).eval()
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(384)
    return model, [tokenizer.encode(QUESTION, text) for text in TEXTS]


def floats(folder):
    return TextCheckpoint(folder, False, folder)


def test_relevance_is_that_of_transformers(tmp_path, no_gradients):
    model, pairs = checkpoint(tmp_path, "BertForSequenceClassification")
    expected = [
        model(torch.tensor([x.ids]), token_type_ids=torch.tensor([x.type_ids])).logits.item()
        for x in pairs
    ]
    assert max(expected) - min(expected) > 0.1
    assert heads.relevance(floats(tmp_path), QUESTION, TEXTS) == pytest.approx(expected, abs=0.01)


def test_the_best_guess_is_that_of_transformers(tmp_path, no_gradients):
    model, (pair, *_) = checkpoint(tmp_path, "RobertaForQuestionAnswering")
    starts, ends = (x[0] - x[0, 0] for x in model(torch.tensor([pair.ids]))[:2])
    inside = [n for n, side in enumerate(pair.sequence_ids) if side == 1]
    margin, a, b = max((starts[a] + ends[b], a, b) for a in inside for b in inside if a <= b)
    (best, *_), _, _, nothing = heads.guesses(floats(tmp_path), QUESTION, [*TEXTS, ""])
    assert (best.start, best.end) == (pair.offsets[a][0], pair.offsets[b][1])
    assert (best.margin, nothing) == (pytest.approx(margin.item(), abs=0.01), [])


def test_int8_is_close_and_is_prepared_once(tmp_path, monkeypatch):
    checkpoint(tmp_path, "RobertaForQuestionAnswering")

    def states(is_int8):
        model = Bert(TextCheckpoint(tmp_path, is_int8, tmp_path))
        return np.concatenate([x for _, x in model.encode(QUESTION, TEXTS)])

    exact, rounded = states(False), states(True)
    assert 0 < np.linalg.norm(rounded - exact) < 0.1 * np.linalg.norm(exact)
    monkeypatch.setitem(sys.modules, "mplug_docowl.modeling.text.encoder_graph", None)
    assert np.array_equal(states(True), rounded)


def test_a_failure_is_reported_and_passes_and_a_killed_process_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(text_models, "_RETRY_AFTER_S", 0)
    checkpoint(tmp_path / "good", "BertForSequenceClassification")
    shutil.copytree(tmp_path / "good", tmp_path / "used")
    (tmp_path / "used/model.safetensors").write_bytes(b"damaged")
    running = TextModels(None, str(tmp_path / "used"), None, 60, True, tmp_path)

    async def work():
        for call in (running.relevance, running.guesses):
            with pytest.raises(NoTextModel):
                await call(QUESTION, TEXTS)
        assert [str(tmp_path / "used") in problem for problem in running.problems] == [True]
        shutil.copy(tmp_path / "good/model.safetensors", tmp_path / "used")
        before = set(helpers_of(os.getpid(), "text"))
        first = await running.relevance(QUESTION, TEXTS)
        (helper,) = set(helpers_of(os.getpid(), "text")) - before
        helper.kill()
        assert (await running.relevance(QUESTION, TEXTS), running.problems) == (first, [])
        await running.rest()

    asyncio.run(work())
