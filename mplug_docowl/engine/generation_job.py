"""Runs one generation: it samples tokens, decodes their text and decides when to stop."""

from collections.abc import Callable

import numpy as np
import torch
from llguidance import LLMatcher
from PIL.Image import Image
from torch import Tensor

from mplug_docowl.engine.sampling import is_looping, sample
from mplug_docowl.errors import DocOwlError
from mplug_docowl.json_schema.grammar import grammar
from mplug_docowl.llm.base import DEFAULT_MAX_TOKENS, Generation
from mplug_docowl.llm.detokenizer import Detokenizer
from mplug_docowl.llm.engine_messages import NeedPixels, Outcome
from mplug_docowl.modeling.vocabulary import Vocabulary
from mplug_docowl.protocol import Done, FinishReason, Token, TopToken, Usage

Send = Callable[[Outcome], None]


class GenerationJob:
    def __init__(self, generation: Generation, vocabulary: Vocabulary, send: Send) -> None:
        self.prompt = generation
        self.send = send
        self.output: list[int] = []
        self.images: dict[str, Image] = {}
        self.awaited: set[str] = set()
        # A job is over once it has finished, failed or been cancelled. Another thread may set this.
        self.is_over = False
        self.num_cached_tokens = 0
        self.max_tokens = 0
        self._vocabulary = vocabulary
        self._num_prompt_tokens = 0
        self._context_length = 0
        self._text = Detokenizer(generation.sampling.stop)
        self._matcher: LLMatcher | None = None

    def ask_for_pixels(self, keys: set[str]) -> None:
        self.awaited = keys - self.images.keys()
        for key in sorted(self.awaited):
            self.send(NeedPixels(key))

    def begin(self, prompt_ids: list[int], context_length: int) -> None:
        """Sets the length limit and the grammar, and replays the tokens already delivered.

        It raises if the prompt does not fit. The job may be over afterwards.
        """
        self._num_prompt_tokens, self._context_length = len(prompt_ids), context_length
        if self.prompt.count_only:
            self.finish("stop")
            return
        wanted, room = self.prompt.sampling.max_tokens, self._context_length - len(prompt_ids)
        if wanted and self.prompt.sampling.may_be_shortened:
            wanted = max(1, min(wanted, room))
        self._check_room(wanted or 1)
        self.max_tokens = min(DEFAULT_MAX_TOKENS, room) if wanted is None else wanted
        if self.prompt.schema is not None:
            rules = grammar(self.prompt.schema)
            self._matcher = LLMatcher(self._vocabulary.guide, rules, log_level=0)
        for token in self.prompt.resume:
            if token.id is None or token.id >= self._vocabulary.guide.vocab_size:
                raise DocOwlError("invalid_request", "the answer so far is another model's")
            if not self.is_over:
                self._append(token.id)
                self._finish_if_due()

    def choose(self, logits: Tensor) -> int:
        """Samples the next token and sends it on; the job may be over afterwards."""
        logits = logits.float().cpu()
        sampling = self.prompt.sampling
        token_id = sample(self._mask_logits(logits), sampling, self.output)
        if token_id in self._vocabulary.end_ids or token_id in sampling.stop_token_ids:
            self.output.append(token_id)
            self.finish("stop")
            return token_id
        logprobs = logits.log_softmax(0)
        if logprobs[token_id].isnan():
            raise DocOwlError("internal_error", "the model gave NaN; try --dtype float32")

        def candidate(number: int) -> TopToken:
            return TopToken(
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

    def _check_room(self, num_tokens: int) -> None:
        if self._num_prompt_tokens + num_tokens > self._context_length:
            raise DocOwlError(
                "context_length_exceeded",
                f"the prompt has {self._num_prompt_tokens} tokens and the answer needs "
                f"{num_tokens}, but the model holds {self._context_length} in all; "
                "shorten one of them",
            )

    def _mask_logits(self, logits: Tensor) -> Tensor:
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
