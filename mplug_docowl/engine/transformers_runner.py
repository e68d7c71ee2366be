"""Runs a transformers model one job at a time, and keeps the latest prompt's cache."""

from collections import deque
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from mplug_docowl.engine.generation_job import GenerationJob
from mplug_docowl.engine.prefix_cache import common_length
from mplug_docowl.errors import DocOwlError
from mplug_docowl.modeling.memory import is_out_of_memory
from mplug_docowl.modeling.transformers_family import TransformersFamily
from mplug_docowl.protocol import Progress
from mplug_docowl.system.storage import derived_from


class _Stop(Exception):
    """Raised inside transformers' `generate` to end it early."""


@dataclass(frozen=True)
class _Prefix:
    picture_keys: list[str]
    ids: list[int]
    cache: Any


class TransformersRunner:
    def __init__(self, family: TransformersFamily) -> None:
        self.profile = family.profile
        self.vocabulary = family.vocabulary
        self._family = family
        self._queue: deque[tuple[GenerationJob, dict[str, Any]]] = deque()
        self._prefix: _Prefix | None = None
        for layers in family.model.modules():
            for layer in layers if isinstance(layers, torch.nn.ModuleList) else ():
                layer.register_forward_pre_hook(self._before_layer)

    @property
    def has_work(self) -> bool:
        return bool(self._queue)

    def add(self, job: GenerationJob) -> None:
        job.ask_for_pixels({picture.key for picture in job.prompt.pictures})
        if job.awaited:
            return
        inputs = self._family.inputs(job.prompt, job.images)
        job.images.clear()
        job.begin(inputs["input_ids"][0].tolist(), self._family.context_length)
        if not job.is_over:
            job.send(Progress("generating"))
            self._queue.append((job, inputs))

    def step(self) -> None:
        if not self._queue:
            return
        job, inputs = self._queue[0]
        try:
            if not job.is_over:
                self._generate(job, inputs)
        except DocOwlError as error:
            job.fail(error)
        except Exception as error:
            if is_out_of_memory(error):
                job.fail(
                    DocOwlError("out_of_memory", "there is not enough memory for this request")
                )
            elif self._family.runtime.attention.name == "eager":
                raise
            else:
                self._family.use_eager(error)
                return
        if job.is_over:
            self._queue.popleft()

    def forget(self, sha256s: Set[str]) -> None:
        if self._prefix and any(map(derived_from(sha256s), self._prefix.picture_keys)):
            self._prefix = None

    def close(self) -> None:
        self._queue.clear()

    def _before_layer(self, *_: object) -> None:
        self._family.runtime.pulse()
        if self._queue[0][0].is_over:
            raise _Stop

    def _generate(self, job: GenerationJob, inputs: dict[str, Any]) -> None:
        """Generates an answer in which the job chooses every token, replayed ones included.

        transformers computes the logits, since it alone knows what each family needs.
        """
        from transformers import DynamicCache, GenerationConfig

        model, ids = self._family.model, inputs["input_ids"]
        prefix = None
        if self.profile.caches_pictures:
            keys = [picture.key for picture in job.prompt.pictures]
            cache = self._take_cache(keys, ids[0].tolist())
            if cache is None:
                cache = DynamicCache(config=model.config)
            else:  # The cache holds the pictures, so only per-position inputs are needed.
                inputs = {name: x for name, x in inputs.items() if x.shape == ids.shape}
            job.num_cached_tokens = cache.get_seq_length()
            inputs, prefix = (
                inputs | {"cache": cache},
                _Prefix(keys, ids[0].tolist(), cache),
            )

        def force(so_far: Tensor, logits: Tensor) -> Tensor:
            self._prefix = prefix  # The whole prompt is in every layer by now.
            position = so_far.shape[1] - ids.shape[1]
            if not job.max_tokens:
                job.finish("length")
            elif position == len(job.output):
                job.choose(logits[0])
            if job.is_over:
                raise _Stop
            token_id = job.output[position]
            return torch.full_like(logits, -torch.inf).index_fill_(1, ids.new_tensor([token_id]), 0)

        model.generation_config = GenerationConfig(
            max_new_tokens=self._family.context_length, do_sample=False, pad_token_id=0
        )
        with suppress(_Stop):
            model.generate(**inputs, use_cache=True, logits_processor=[force])

    def _take_cache(self, picture_keys: list[str], ids: list[int]) -> Any:
        """Takes the kept cache and crops it to the prefix that this prompt shares.

        It returns None unless that prefix holds all of the prompt's pictures.
        """
        prefix, self._prefix = self._prefix, None
        if prefix is None or prefix.picture_keys != picture_keys:
            return None
        length = common_length(prefix.ids, ids[:-1])
        if not length or self._family.image_token_id in ids[length:]:
            return None
        prefix.cache.crop(length - prefix.cache.get_seq_length())
        return prefix.cache
