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

from mplug_docowl.config import Options
from mplug_docowl.llm import text_models
from mplug_docowl.llm.text_messages import Passage, TextCheckpoint
from mplug_docowl.llm.text_models import NoTextModel, TextModels
from mplug_docowl.modeling.text import heads
from mplug_docowl.modeling.text.bert import Bert
from mplug_docowl.modeling.text.reader import Reranker
from mplug_docowl.system.hub import find_model
from tests.support.processes import helpers_of
from training.reranker import untrained

QUESTION, TEXTS = "when is it due", ["it is due in may or june", "pay it", "may " * 500]
WORDS = "[CLS] [PAD] [SEP] [UNK] when is it due in may or june pay"


def checkpoint(folder):
    tokenizer = Tokenizer(models.WordLevel({x: n for n, x in enumerate(WORDS.split())}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    kind = transformers.RobertaForQuestionAnswering
    config = kind.config_class(
        vocab_size=16,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=48,
        initializer_range=0.3,
        pad_token_id=1,
        type_vocab_size=1,
        num_labels=2,
    )
    torch.manual_seed(0)
    model = kind(config).eval()
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(384)
    return model, [tokenizer.encode(QUESTION, text) for text in TEXTS]


def floats(folder):
    return TextCheckpoint(folder, False, folder)


def test_a_span_models_bounds_are_those_of_transformers(tmp_path, no_gradients):
    model, (pair, *_) = checkpoint(tmp_path)
    inside = [n for n, side in enumerate(pair.sequence_ids) if side == 1]
    chances = [x[0, inside].softmax(0).tolist() for x in model(torch.tensor([pair.ids]))[:2]]
    found, _, _, nothing = heads.span_bounds(floats(tmp_path), QUESTION, [*TEXTS, ""])
    for side, (own, expected) in enumerate(zip(found, chances, strict=True)):
        offsets = [pair.offsets[n][side] for n in inside]
        assert [own.get(n, 0) for n in offsets] == pytest.approx(expected, abs=0.01)
    assert nothing == ({}, {})


def test_the_reranker_without_our_changes_is_that_of_transformers(tmp_path, no_gradients):
    base = find_model(Options().rerank_model, lambda done, total: None)
    untrained(base).save(tmp_path / "none.npz")
    texts = ["It is due in May.", "Die Miete beträgt 840 €.", "Pay by 3 June at the latest."]
    judged = Reranker(floats(base), tmp_path / "none.npz").judge(QUESTION, [*map(Passage, texts)])
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    expected = [model(**tokenizer(QUESTION, x, return_tensors="pt")).logits.item() for x in texts]
    assert max(expected) - min(expected) > 1
    assert [x.fit for x in judged] == pytest.approx(expected, abs=0.02)


def test_our_changes_are_not_added_to_another_model(tmp_path):
    checkpoint(tmp_path)
    with pytest.raises(ValueError, match="not the model that the reader was trained from"):
        Reranker(floats(tmp_path))


def test_int8_is_close_and_is_prepared_once(tmp_path, monkeypatch):
    checkpoint(tmp_path)

    def states(is_int8):
        model = Bert(TextCheckpoint(tmp_path, is_int8, tmp_path))
        return np.concatenate([x for _, x in model.encode(QUESTION, TEXTS)])

    exact, rounded = states(False), states(True)
    assert 0 < np.linalg.norm(rounded - exact) < 0.1 * np.linalg.norm(exact)
    monkeypatch.setitem(sys.modules, "mplug_docowl.modeling.text.encoder_graph", None)
    assert np.array_equal(states(True), rounded)


def test_a_failure_is_reported_and_passes_and_a_killed_process_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(text_models, "_RETRY_AFTER_S", 0)
    checkpoint(tmp_path / "good")
    shutil.copytree(tmp_path / "good", tmp_path / "used")
    (tmp_path / "used/model.safetensors").write_bytes(b"damaged")
    running = TextModels(None, None, str(tmp_path / "used"), 60, True, tmp_path)

    async def work():
        with pytest.raises(NoTextModel):
            await running.judge(QUESTION, [Passage("It is off.")])
        with pytest.raises(NoTextModel):
            await running.span_bounds(QUESTION, TEXTS)
        assert [str(tmp_path / "used") in problem for problem in running.problems] == [True]
        shutil.copy(tmp_path / "good/model.safetensors", tmp_path / "used")
        before = set(helpers_of(os.getpid(), "text"))
        first = await running.span_bounds(QUESTION, TEXTS)
        (helper,) = set(helpers_of(os.getpid(), "text")) - before
        helper.kill()
        assert (await running.span_bounds(QUESTION, TEXTS), running.problems) == (first, [])
        await running.rest()

    asyncio.run(work())
