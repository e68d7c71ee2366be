"""One generation's output: which token comes next, its text, and when it is over."""

from collections.abc import Callable

import numpy as np
import torch
from llguidance import LLMatcher
from PIL.Image import Image
from torch import Tensor

from mplug_docowl import schemas
from mplug_docowl.engine.messages import Generation, NeedPixels, Outcome
from mplug_docowl.engine.sampling import is_looping, sample
from mplug_docowl.engine.text import TextStream
from mplug_docowl.errors import DocOwlError
from mplug_docowl.models.vocabulary import Vocabulary
from mplug_docowl.protocol import Candidate, Done, FinishReason, Token, Usage

DEFAULT_MAX_TOKENS = 1024


class Job:
    def __init__(
        self, generation: Generation, vocabulary: Vocabulary, send: Callable[[Outcome], None]
    ) -> None:
        self.generation = generation
        self.send = send
        self.output: list[int] = []
        self.images: dict[str, Image] = {}
        self.awaited: set[str] = set()
        self.is_over = False  # finished, failed or cancelled; another thread may set it
        self.num_cached_tokens = 0
        self.max_tokens = 0
        self._num_prompt_tokens = 0
        self._context_length = 0
        self._vocabulary = vocabulary
        self._text = TextStream(generation.sampling.stop)
        self._matcher: LLMatcher | None = None

    def ask_for_pixels(self, keys: set[str]) -> None:
        self.awaited = keys - self.images.keys()
        for key in sorted(self.awaited):
            self.send(NeedPixels(key))

    def begin(self, num_prompt_tokens: int, context_length: int) -> None:
        """Checks that the prompt fits, and catches up with the tokens already delivered."""
        self._num_prompt_tokens, self._context_length = num_prompt_tokens, context_length
        if self.generation.count_only:
            self.finish("stop")
            return
        wanted, room = self.generation.sampling.max_tokens, context_length - num_prompt_tokens
        if (wanted or 1) > room:
            raise DocOwlError(
                "context_length_exceeded",
                f"the prompt has {num_prompt_tokens} tokens and the answer needs {wanted or 1}, "
                f"but the model holds {context_length} in all; shorten one of them",
            )
        self.max_tokens = min(DEFAULT_MAX_TOKENS, room) if wanted is None else wanted
        if self.generation.schema is not None:
            grammar = schemas.grammar(self.generation.schema)
            self._matcher = LLMatcher(self._vocabulary.guide, grammar, log_level=0)
        for token_id in self.generation.resume:
            if not self.is_over:
                self._append(token_id)
                self._finish_if_due()

    def choose(self, logits: Tensor) -> int:
        """Samples the next token and sends it on; the job may be over afterwards."""
        logits = logits.float().cpu()
        sampling = self.generation.sampling
        token_id = sample(self._allowed(logits), sampling, self.output)
        if token_id in self._vocabulary.end_ids or token_id in sampling.stop_token_ids:
            self.output.append(token_id)
            self.finish("stop")
            return token_id
        logprobs = logits.log_softmax(0)
        if logprobs[token_id].isnan():
            raise DocOwlError("internal_error", "the model gave NaN; try --dtype float32")

        def candidate(number: int) -> Candidate:
            return Candidate(
                tuple(self._vocabulary.piece(number)), max(float(logprobs[number]), -9999.0)
            )

        best = (
            logprobs.topk(sampling.top_logprobs).indices.tolist() if sampling.top_logprobs else []
        )
        text = self._append(token_id)
        self.send(Token(token_id, text, candidate(token_id), tuple(map(candidate, best))))
        self._finish_if_due()
        return token_id

    def finish(self, reason: FinishReason) -> None:
        self.is_over = True
        cached = min(self.num_cached_tokens, self._num_prompt_tokens)
        usage = Usage(self._num_prompt_tokens, len(self.output), cached)
        self.send(Done(self._text.finish(), reason, usage, self._context_length))

    def fail(self, error: DocOwlError) -> None:
        self.is_over = True
        self.send(error)

    def _allowed(self, logits: Tensor) -> Tensor:
        if self._matcher is None:
            return logits
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        if self._matcher.is_error():
            cause = self._matcher.get_error().splitlines()[0][:200]
            raise DocOwlError("invalid_schema", f"the JSON schema could not be followed: {cause}")
        is_allowed = np.unpackbits(bits, count=len(logits), bitorder="little").view(bool)
        return torch.where(torch.from_numpy(is_allowed), logits, -torch.inf)

    def _append(self, token_id: int) -> str:
        self.output.append(token_id)
        if self._matcher is not None:
            self._matcher.consume_token(token_id)
        return self._text.push(self._vocabulary.piece(token_id))

    def _finish_if_due(self) -> None:
        matcher = self._matcher
        if self._text.has_stopped or (matcher and matcher.is_stopped() and not matcher.is_error()):
            self.finish("stop")
        elif len(self.output) >= self.max_tokens:
            self.finish("length")
        elif is_looping(self.output):
            self.finish("repetition")
