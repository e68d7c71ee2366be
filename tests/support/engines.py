"""Loads a model into the test's own process, and drives it step by step."""

from pathlib import Path

import pytest
import torch
from PIL import Image

from mplug_docowl.engine.generation_job import GenerationJob
from mplug_docowl.engine.image_cache import Encoding
from mplug_docowl.engine.native_runner import NativeRunner
from mplug_docowl.engine.sequence import Sequence
from mplug_docowl.engine.transformers_runner import TransformersRunner
from mplug_docowl.llm.base import Generation, Message, Picture
from mplug_docowl.llm.engine_messages import NeedPixels
from mplug_docowl.llm.engine_options import EngineOptions
from mplug_docowl.modeling import loader
from mplug_docowl.modeling.checkpoint import Checkpoint
from mplug_docowl.modeling.transformers_family import TransformersFamily
from mplug_docowl.protocol import Sampling
from mplug_docowl.system.storage import DiskCache


def load(folder, cache_dir=None, **options):
    """Loads a model into this process. Any fallback fails the test."""
    options = {"attention": "sdpa", "exact": True, "device": "cpu"} | options
    options = EngineOptions(str(folder), cache_dir or Path(folder).parent / "cache", **options)
    runtime = loader.choose_runtime(options, pytest.fail, lambda: None)
    if options.backend == "transformers":
        return TransformersFamily(Checkpoint(folder), options, runtime, pytest.fail)
    return loader.load_family(Checkpoint(folder), options, runtime, pytest.fail, lambda _: None)


def embed(family, messages, images):
    """Returns a prompt's embeddings, its image mask, its items and each picture's tiles."""
    cuts = {key: family.cut(image, None) for key, image in images.items()}
    encodings = {
        k: Encoding(g, [], [], family.join(family.encode(t), g)) for k, (g, t) in cuts.items()
    }
    items = family.prompt(messages, {key: encoding.grid for key, encoding in encodings.items()})
    sequence = Sequence(None, encodings)
    sequence.lay_out(items, family.slot_length)
    return *sequence.embed(family, 0, len(sequence.labels)), items, cuts


def greedy_logits(decoder, x, is_image, count):
    """Returns the logits of `count` greedy steps, which use the cache."""
    cache, rows = decoder.new_cache(8), []
    for _ in range(count):
        rows.append(decoder.head(decoder.extend(x, [(cache, len(x))], is_image))[-1])
        x, is_image = decoder.embed(rows[-1].argmax()[None]), None
    return torch.stack(rows)


class ManualRunner:
    """Lets a test add jobs to a runner and step it. A picture's key is the path of its file."""

    def __init__(self, family, folder, disk_bytes=1 << 26, **options):
        self.disk = DiskCache(folder, disk_bytes)
        options = EngineOptions("", folder, **options)
        if isinstance(family, TransformersFamily):
            self.runner = TransformersRunner(family)
        else:
            self.runner = NativeRunner(family, options, self.disk, "fingerprint", pytest.fail)

    def add(
        self,
        text,
        image=None,
        schema=None,
        resume=(),
        page_text="",
        role="user",
        max_tiles=None,
        has_pixels=True,
        **sampling,
    ):
        parts = (Picture(str(image), max_tiles, page_text, has_pixels), text) if image else (text,)
        messages, events = (Message(role, tuple(filter(None, parts))),), []
        sampling = Sampling(**{"max_tokens": 24, "seed": 1} | sampling)
        generation = Generation(messages, sampling, schema, tuple(resume))
        job = GenerationJob(generation, self.runner.vocabulary, events.append)
        job.events = events
        self.runner.add(job)
        if job.awaited:
            job.images = {
                e.key: Image.open(e.key).convert("RGB") for e in events if isinstance(e, NeedPixels)
            }
            self.runner.add(job)
        return job

    def finish(self):
        for _ in range(10_000):
            if not self.runner.has_work:
                return
            self.runner.step()
        pytest.fail("the runner never finished")

    def run(self, *arguments, **options):
        job = self.add(*arguments, **options)
        self.finish()
        return job
