"""Uses a model on an OpenAI-compatible server, with retries and fallbacks for what it lacks."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Set
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TypeVar

import tenacity

from mplug_docowl.config import Options
from mplug_docowl.errors import DocOwlError
from mplug_docowl.json_schema.checker import SchemaChecker
from mplug_docowl.json_schema.validation import is_valid_json
from mplug_docowl.llm.base import (
    BY_AREA,
    DEFAULT_MAX_TOKENS,
    Generation,
    ModelProfile,
    Render,
    SchemaNotFollowed,
)
from mplug_docowl.llm.managed import ManagedModel
from mplug_docowl.llm.remote import wire
from mplug_docowl.llm.remote.client import ChatClient, Rejected, ServerFailed, Transient
from mplug_docowl.llm.remote.transcript import THINKING_TOKENS, Delivery, Transcript
from mplug_docowl.llm.remote.wire import Chunk
from mplug_docowl.protocol import Done, Emit, Json, Token, Usage

T = TypeVar("T")

_PROFILE = ModelProfile("remote", BY_AREA, trust="high", caches_pictures=False)
_MAX_ATTEMPTS = 4
_FIRST_PAUSE_S = 0.5
_MAX_RETRY_AFTER_S = 30
# The failed state expires, since only a request can show that the server is back.
_FAILED_FOR_S = 10
_ASSUMED_CONTEXT_LENGTH = 8192
# These request fields are optional, and are given up in this order.
_FALLBACKS = {
    "response_format": "did not enforce a JSON schema; asking for it in words, and checking it",
    "logprobs": "gives no log-probabilities; confidence rests on the page's text alone",
    "stream_options": "does not count a stream's tokens; `usage` is incomplete",
}
_FENCE = re.compile(r"\A```(?:json)?|```\Z")


class RemoteModel(ManagedModel):
    def __init__(self, name: str, options: Options) -> None:
        super().__init__()
        self.family = _PROFILE.family
        self._name = name
        self._client = ChatClient(str(options.model_url), options.model_timeout, options.max_batch)
        self._checker = SchemaChecker(options.decode_timeout)
        self._refused: set[str] = set()  # The server never accepts these fields.
        self._is_reasoning_model = False
        self._recovery: asyncio.TimerHandle | None = None

    def start(self) -> None:
        """Does nothing, since a remote model has nothing to load."""

    async def unload(self) -> None:
        self.state = "idle"
        await self._checker.rest()

    def forget(self, sha256s: Set[str]) -> None:
        """Does nothing: no cache is kept here, and the server's own is out of reach."""

    async def load(self, emit: Emit) -> ModelProfile:
        return _PROFILE

    async def generate(self, generation: Generation, render: Render, emit: Emit) -> Done:
        messages = await wire.chat_messages(generation, render, _PROFILE.tiling)
        if generation.count_only or generation.sampling.max_tokens == 0:
            usage = (await self._ask({"messages": messages, "max_tokens": 1})).usage
            length = await self._client.context_length(self._name) or _ASSUMED_CONTEXT_LENGTH
            return Done("", "stop", Usage(usage.prompt_tokens if usage else 0), length)
        deliver = Delivery(generation.resume, emit)
        # An answer that is held back can be retried, even if the next one differs.
        is_live = generation.is_streamed and generation.schema is None
        done, tokens = await self._negotiate(generation, messages, deliver if is_live else None)
        for token in [] if is_live else tokens:
            deliver(token)
        deliver.finish(done.text)
        return done

    async def _negotiate(
        self, generation: Generation, messages: list[Json], deliver: Delivery | None
    ) -> tuple[Done, list[Token]]:
        """Generates an answer, giving up as few optional fields as the server requires.

        Servers word their refusals in many ways, so only a success shows which fields they were.
        """
        needed = {"logprobs"} if generation.sampling.needs_logprobs else set()
        unused = {"response_format"} if generation.schema is None else set()
        omitted = (self._refused - needed) | unused
        optional = [name for name in _FALLBACKS if name not in omitted | needed]
        trials = [set(x) for size in range(len(optional) + 1) for x in combinations(optional, size)]
        while True:
            given_up = trials.pop(0)
            try:
                result = await self._answer(generation, messages, omitted | given_up, deliver)
            except (Rejected, SchemaNotFollowed) as error:
                if isinstance(error, SchemaNotFollowed):  # The server accepted the other fields.
                    trials = [x for x in trials if x == given_up | {"response_format"}]
                if not trials or error.code == "context_length_exceeded":
                    raise
            else:
                for field in sorted(given_up):
                    self._do_without(field)
                # The server may still accept the next schema.
                self._refused |= given_up - {"response_format"}
                return result

    async def _answer(
        self,
        generation: Generation,
        messages: list[Json],
        omitted: set[str],
        deliver: Delivery | None,
    ) -> tuple[Done, list[Token]]:
        max_tokens = generation.sampling.max_tokens or DEFAULT_MAX_TOKENS
        body = _body(generation, messages, omitted)

        async def attempt(num_thinking_tokens: int) -> Transcript:
            if deliver:
                deliver.restart()
            transcript = Transcript(generation.sampling, max_tokens, deliver or (lambda _: None))
            length = {"max_tokens": max_tokens + num_thinking_tokens}
            if generation.sampling.may_be_shortened:  # The server knows how much context is left.
                length = {}
            await self._client.complete(body | length | {"model": self._name}, transcript.add_chunk)
            return transcript

        had_thinking_budget = self._is_reasoning_model
        transcript = await self._retrying(partial(attempt, THINKING_TOKENS * had_thinking_budget))
        if transcript.num_reasoning_chunks and not had_thinking_budget:
            self._is_reasoning_model = True
            self.degrade(f"the model thinks first; allowing it {THINKING_TOKENS} tokens for that")
            if transcript.done.finish_reason == "length":
                transcript = await self._retrying(partial(attempt, THINKING_TOKENS))
        done, tokens = transcript.done, transcript.tokens
        if transcript.num_reasoning_chunks and not tokens:
            message = "the model only thought, and gave no answer; turn thinking off on its server"
            raise DocOwlError("model_server_failed", message)
        if tokens and not any(token.chosen for token in tokens):
            self._do_without("logprobs")
        if generation.schema is None or done.finish_reason != "stop":
            return done, tokens
        text = _FENCE.sub("", done.text).strip()
        if not await self._checker.run(is_valid_json, generation.schema, text):
            message = f"{self._client.name} does not enforce this schema, and its model broke it"
            raise SchemaNotFollowed("model_server_failed", message)
        return replace(done, text=text), tokens if text == done.text else [Token(None, text, None)]

    def _do_without(self, field: str) -> None:
        self.degrade(f"{self._client.name} {_FALLBACKS[field]}")

    async def _ask(self, body: Json) -> Chunk:
        """Sends a request without streaming, with retries, and returns the whole reply."""

        async def attempt() -> Chunk:
            chunks: list[Chunk] = []
            await self._client.complete(body | {"model": self._name}, chunks.append)
            return chunks[0]

        return await self._retrying(attempt)

    async def _retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(_is_worth_retrying),
            stop=tenacity.stop_after_attempt(_MAX_ATTEMPTS),
            wait=_pause_s,
            reraise=True,
        )
        try:
            result: T = await retrying(attempt)
        except ServerFailed as error:
            if error.code == "model_server_failed":
                self._fail(error.summary)
            raise
        self.state, self.failure = "ready", None
        return result

    def _fail(self, reason: str) -> None:
        def recover() -> None:
            self.state = "idle" if self.state == "failed" else self.state

        self.state, self.failure = "failed", DocOwlError("model_server_failed", reason)
        if self._recovery:
            self._recovery.cancel()
        self._recovery = asyncio.get_running_loop().call_later(_FAILED_FOR_S, recover)


def _body(generation: Generation, messages: list[Json], omitted: set[str]) -> Json:
    body = wire.sampling_fields(generation.sampling) | {"messages": messages, "stream": True}
    if "stream_options" not in omitted:
        body["stream_options"] = {"include_usage": True}
    # llama-server gives no log-probabilities unless it may list an alternative.
    if "logprobs" not in omitted:
        body |= {"logprobs": True, "top_logprobs": max(generation.sampling.top_logprobs, 1)}
    if "response_format" not in omitted:
        named = {"name": "answer", "schema": generation.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named}
    elif generation.schema is not None:
        instruction = (
            f"Reply with JSON alone, following this schema: {json.dumps(generation.schema)}"
        )
        body["messages"] = wire.with_instruction(messages, instruction)
    return body


def _is_worth_retrying(error: BaseException) -> bool:
    return isinstance(error, Transient) and (error.retry_after_s or 0) <= _MAX_RETRY_AFTER_S


def _pause_s(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked_s = error.retry_after_s if isinstance(error, Transient) else None
    return max(asked_s or 0, tenacity.wait_exponential(_FIRST_PAUSE_S)(state))
