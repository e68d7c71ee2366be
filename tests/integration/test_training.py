"""The training data is sound, and a few seconds of training teach the planner a few questions."""

from collections import Counter
from dataclasses import fields

import numpy as np
import onnxruntime
import pytest
import torch

from mplug_docowl.config import Options
from mplug_docowl.llm.text_messages import TextCheckpoint
from mplug_docowl.modeling.text.reader import WEIGHTS, ReaderEncoder
from mplug_docowl.qa.planners.forms import FORMS
from mplug_docowl.qa.planners.matching import Features
from mplug_docowl.qa.planners.query import WORD
from mplug_docowl.system.hub import find_model
from training import planner
from training.encoder import Encoder
from training.examples import examples_of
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
    return ReaderEncoder(
        TextCheckpoint(base, False, tmp_path_factory.mktemp("encoder")), WEIGHTS / "matcher.npz"
    )


@pytest.fixture(scope="module")
def examples(encoder, tmp_path_factory):
    (path := tmp_path_factory.mktemp("paper") / "bill.txt").write_text(PAPER)
    document = written("prose", "a bill", *read_papers(path))
    return list(examples_of(document, encoder, Counter()))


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
    trained, changes = Encoder(base), np.load(WEIGHTS / "matcher.npz")
    for name, tensor in trained.tensors.items():
        tensor.data += torch.from_numpy(changes[name] * changes.get(f"{name}.step", np.float32(1)))
    served = np.stack([vectors[0] for vectors in encoder.embed(texts)])
    assert served == pytest.approx(trained.vectors(texts).numpy(), abs=2e-3)


@pytest.mark.filterwarnings("ignore")
def test_the_planner_learns_its_examples_and_its_export_scores_alike(examples, tmp_path):
    torch.manual_seed(0)
    network = planner.train(examples * 2, num_epochs=120, seed=0)
    assert planner.judge(network, examples)[2].tolist() == [1] * 5
    planner.export(network, examples[0], tmp_path / "planner.onnx")
    inputs = planner.inputs_of(examples[1:2])
    named = {each.name: x.numpy() for each, x in zip(fields(Features), inputs, strict=True)}
    scores, _ = onnxruntime.InferenceSession(tmp_path / "planner.onnx").run(None, named)
    assert scores.max() == pytest.approx(network(*inputs)[0].max().item(), abs=1e-3)
