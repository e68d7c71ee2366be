"""One step for every sequence that is writing its answer."""

from collections.abc import Callable

import torch
from torch import Tensor

from mplug_docowl.engine.cuda_graph import StaticStep
from mplug_docowl.engine.drafting import draft
from mplug_docowl.engine.sequence import Sequence
from mplug_docowl.errors import DocOwlError, describe
from mplug_docowl.models.kv import KVCache
from mplug_docowl.models.llama import Llama

_ROWS_PER_STEP = 16  # up to here a product costs little more than reading its weights
_TOKENS_BEFORE_GRAPH = 8  # a capture does not pay for itself on a short answer


def accept(sequence: Sequence, logits: Tensor) -> int | None:
    """The token chosen from these logits, or None if that ended the job."""
    try:
        token_id = sequence.job.choose(logits)
    except DocOwlError as error:
        sequence.job.fail(error)
        return None
    sequence.append(token_id)
    return None if sequence.job.is_over else token_id


class Decoding:
    def __init__(self, decoder: Llama, speculate: bool, on_fallback: Callable[[str], None]) -> None:
        self._decoder = decoder
        self._speculate = speculate
        self._on_fallback = on_fallback
        self._uses_graphs = decoder.runtime.precision.device.type == "cuda"
        self._graph: StaticStep | None = None

    def step(self, batch: list[Sequence]) -> None:
        caches = [sequence.prefix.cache for sequence in batch if sequence.prefix]
        limit = _ROWS_PER_STEP // len(batch) - 1 if self._speculate else 0
        guesses = [draft(sequence.ids, limit) if limit > 0 else [] for sequence in batch]
        inputs = [[int(s.ids[-1]), *guess] for s, guess in zip(batch, guesses, strict=True)]
        if len(inputs) == len(inputs[0]) == 1 and (graph := self._graph_for(batch[0], caches[0])):
            logits = graph(inputs[0][0])
        else:
            logits = self._logits(inputs, caches)
        rows = logits.split([len(tokens) for tokens in inputs])
        for sequence, cache, guess, its_rows in zip(batch, caches, guesses, rows, strict=True):
            # Each token is sampled as it would be without a guess; a wrong guess is forgotten.
            for row, guessed in zip(its_rows, [*guess, -1], strict=True):
                if accept(sequence, row) != guessed:
                    break
            cache.length = len(sequence.labels) - 1
        if batch[0].job.is_over:
            self._graph = None

    def _logits(self, inputs: list[list[int]], caches: list[KVCache]) -> Tensor:
        decoder = self._decoder
        flat = [token for tokens in inputs for token in tokens]
        x = decoder.embed(torch.tensor(flat, device=decoder.runtime.precision.device))
        spans = [(cache, len(tokens)) for cache, tokens in zip(caches, inputs, strict=True)]
        return decoder.head(decoder.extend(x, spans))

    def _graph_for(self, sequence: Sequence, cache: KVCache) -> StaticStep | None:
        if not self._uses_graphs or len(sequence.job.output) < _TOKENS_BEFORE_GRAPH:
            return None
        if not (self._graph and self._graph.serves(cache)):
            self._graph = None
            cache.reserve(cache.length + 1)
            try:
                self._graph = StaticStep(self._decoder, cache)
            except RuntimeError as error:
                self._uses_graphs = False
                self._on_fallback(f"CUDA graphs failed ({describe(error)}); decoding without them")
        return self._graph
