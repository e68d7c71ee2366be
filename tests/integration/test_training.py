"""The training data is sound, and a few seconds of training teach the planner a few questions."""

from collections import Counter
from dataclasses import fields
from random import Random

import numpy as np
import onnxruntime
import pytest
import torch

from mplug_docowl.config import Options
from mplug_docowl.llm.text_messages import WEIGHTS, TextCheckpoint
from mplug_docowl.modeling.text.reader import Matcher, Reranker
from mplug_docowl.qa.planners.forms import FORMS
from mplug_docowl.qa.planners.matching import Features
from mplug_docowl.qa.planners.query import WORD
from mplug_docowl.system.hub import find_model
from training import calibration, planner, reranker
from training.encoder import Encoder
from training.examples import examples_of
from training.lessons import contests_of
from training.matcher import vectors_of
from training.sources import written
from training.written import DATA, faults, read_papers

PAPER = """=== bill | en
# Northfield Power
Account number :: 4471-220-19
Due date :: 03/28/2026

| Date | Description | Amount |
| 03/02 | Supply | 41.20 |
| 03/02 | Delivery | 22.75 |
| 03/09 | Meter rental | 3.10 |

A fee of 1.5% is added to a payment that is more than 10 days late.
? When must I pay? => 03/28/2026
? What do supply and delivery come to? => sum(41.20 ; 22.75)
? How many charges are over 10? => count(2)
? Is there a penalty if I pay late? => YES @ A fee of 1.5% is added
? What is the meter number? => NONE
"""


@pytest.fixture(scope="module")
def base():
    return find_model(Options().reader_model, lambda done, total: None)


@pytest.fixture(scope="module")
def encoder(base, tmp_path_factory):
    return Matcher(TextCheckpoint(base, False, tmp_path_factory.mktemp("encoder")))


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    (path := tmp_path_factory.mktemp("paper") / "bill.txt").write_text(PAPER)
    return read_papers(path)[0]


@pytest.fixture(scope="module")
def examples(encoder, paper):
    return list(examples_of(written("prose", "a bill", paper), encoder, Counter()))


def test_every_written_answer_is_printed_in_its_paper():
    papers = [paper for path in DATA.glob("*/*.txt") for paper in read_papers(path)]
    assert len(papers) > 1000
    assert [fault for paper in papers for fault in faults(paper)] == []


def test_the_weights_fit_the_packages_limit():
    assert 1 << 20 < sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 25_000_000


def test_the_search_finds_the_plan_that_each_label_means(examples):
    found = [{FORMS[form].operation for form in x.choices[:, 0]} for x in examples]
    meant = ["select", "sum", "count", "verify", "none"]
    assert [x in own for x, own in zip(meant, found, strict=True)] == [True] * 5


def test_packed_texts_get_the_vectors_that_training_gives_each_alone(base, encoder, no_gradients):
    texts = [WORD.findall(x) for x in ("NET PAY", "Wie hoch ist die Gebühr?", "Total 12.50")]
    trained = Encoder(base)
    trained.load(WEIGHTS / "matcher.npz")
    trained.precision = torch.float32
    served = np.stack([vectors[0] for vectors in encoder.embed(texts)])
    assert served == pytest.approx(vectors_of(trained, texts).numpy(), abs=2e-3)


@pytest.mark.filterwarnings("ignore")
def test_the_planner_learns_its_examples_and_its_export_scores_alike(examples, tmp_path):
    torch.manual_seed(0)
    network = planner.train(examples * 2, num_epochs=120, seed=0)
    assert planner.judge(network, examples)[2].tolist() == [1] * 5
    planner.export(network, examples[0], tmp_path / "planner.onnx")
    inputs = planner.inputs_of(examples[1:2])
    named = {each.name: x.numpy() for each, x in zip(fields(Features), inputs, strict=True)}
    scores, *_ = onnxruntime.InferenceSession(tmp_path / "planner.onnx").run(None, named)
    assert scores.max() == pytest.approx(network(*inputs)[0].max().item(), abs=1e-3)


def test_the_reranker_learns_its_contests_and_is_served_as_it_was_saved(paper, tmp_path):
    base = find_model(Options().rerank_model, lambda done, total: None)
    network, contests = reranker.untrained(base), list(contests_of(paper, Random(1)))
    network.precision = torch.float32
    (batch,) = reranker.batches_of(network, contests)
    before = reranker.loss_of(network, batch).item()
    for _ in network.learn([batch] * 8, lambda x: reranker.loss_of(network, x), 1e-3):
        pass
    assert reranker.loss_of(network, batch).item() < before / 2
    network.save(tmp_path / "changes.npz")
    served = Reranker(TextCheckpoint(base, False, tmp_path), tmp_path / "changes.npz")
    for contest in contests:
        fits = [x.fit for x in served.judge(contest.question, contest.passages)]
        assert np.argmax([*fits, 0]) == (0 if contest.is_answered else len(fits))


def test_the_fitted_chances_are_as_often_right_as_they_say():
    generator, trials = torch.Generator().manual_seed(0), []
    truth = torch.tensor([1.5, -0.7, 0.4], dtype=torch.float64)
    for _ in range(1500):
        signs = torch.randn(3, 3, generator=generator, dtype=torch.float64)
        signs[:, -1] = 1
        odds = torch.nn.functional.pad(signs @ truth, (0, 1)).softmax(0)
        is_right = torch.arange(3) == torch.multinomial(odds, 1, generator=generator)
        trials.append(calibration.Trial("any", signs, is_right, torch.arange(3)))
    assert calibration.fitted(trials).tolist() == pytest.approx(truth.tolist(), abs=0.2)
