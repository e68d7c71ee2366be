"""Runs the decode step, which chooses the next tokens of every sequence past its prefill."""

from collections.abc import Callable

import torch
from torch import Tensor

from mplug_docowl.engine.cuda_graph import StaticStep
from mplug_docowl.engine.draft import propose_draft
from mplug_docowl.engine.sequence import Sequence
from mplug_docowl.errors import DocOwlError, describe
from mplug_docowl.modeling.kv_cache import KVCache
from mplug_docowl.modeling.llama import Llama
from mplug_docowl.modeling.memory import is_out_of_memory

# Up to this many rows, a matrix product costs little more than reading its weights.
_ROWS_PER_STEP = 16
# A batch must stay the same for this many steps, which cost about as much as a capture.
_STEPS_BEFORE_GRAPH = 3


def accept_token(sequence: Sequence, logits: Tensor) -> int | None:
    """Samples a token and appends it to the sequence. Returns it, or None if the job ended."""
    try:
        token_id = sequence.job.choose(logits)
    except DocOwlError as error:
        sequence.job.fail(error)
        return None
    sequence.append(token_id)
    return None if sequence.job.is_over else token_id


class DecodeStep:
    def __init__(self, decoder: Llama, speculate: bool, on_fallback: Callable[[str], None]) -> None:
        self._decoder = decoder
        self._speculate = speculate
        self._on_fallback = on_fallback
        self._uses_graphs = decoder.runtime.precision.device.type == "cuda"
        self._graph: StaticStep | None = None
        self._batch: list[Sequence] = []
        self._num_steady_steps = 0

    def __call__(self, batch: list[Sequence]) -> None:
        batch = sorted(batch, key=lambda sequence: id(sequence.cache.shared))
        caches = [sequence.cache for sequence in batch]
        width = max(_ROWS_PER_STEP // len(batch), 1) if self._speculate else 1
        drafts = [propose_draft(sequence.ids, width - 1) if width > 1 else [] for sequence in batch]
        inputs = [[int(s.ids[-1]), *draft] for s, draft in zip(batch, drafts, strict=True)]
        if graph := self._graph_for(batch, width):
            rows = graph(inputs).cpu().split(width)
        else:
            rows = self._logits(inputs, caches).cpu().split([len(tokens) for tokens in inputs])
        for sequence, cache, draft, sequence_rows in zip(batch, caches, drafts, rows, strict=True):
            # Each token is sampled as it would be without a draft; a wrong draft is forgotten.
            for row, drafted in zip(sequence_rows, [*draft, -1], strict=False):
                if accept_token(sequence, row) != drafted:
                    break
            cache.length = len(sequence.labels) - 1

    def forget(self) -> None:
        """Lets go of the last batch's caches."""
        self._batch, self._graph, self._num_steady_steps = [], None, 0

    def _logits(self, inputs: list[list[int]], caches: list[KVCache]) -> Tensor:
        decoder = self._decoder
        flat = [token for tokens in inputs for token in tokens]
        x = decoder.embed(torch.tensor(flat, device=decoder.runtime.precision.device))
        spans = [(cache, len(tokens)) for cache, tokens in zip(caches, inputs, strict=True)]
        return decoder.head(decoder.extend(x, spans))

    def _graph_for(self, batch: list[Sequence], width: int) -> StaticStep | None:
        if not self._uses_graphs:
            return None
        if batch != self._batch:
            self.forget()
        self._batch, caches = batch, [sequence.cache for sequence in batch]
        self._num_steady_steps += 1
        if self._num_steady_steps <= _STEPS_BEFORE_GRAPH:
            return None
        if not (self._graph and self._graph.is_valid_for(caches)):
            self._graph = None
            try:
                self._graph = StaticStep(self._decoder, caches, width)
            except RuntimeError as error:
                if is_out_of_memory(error):
                    raise
                self._uses_graphs = False
                self._on_fallback(f"CUDA graphs failed ({describe(error)}); decoding without them")
        return self._graph
