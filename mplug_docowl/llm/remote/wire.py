"""Reads and writes OpenAI's chat format, as far as vLLM, Ollama and llama-server agree on it."""

import asyncio
import base64
import io
import re
from typing import Any

from PIL.Image import Image
from pydantic import AliasChoices, AliasPath, BaseModel, Field

from mplug_docowl.errors import DocOwlError
from mplug_docowl.llm.base import Generation, Picture, Render, Tiling
from mplug_docowl.protocol import Json, Sampling, TopToken, Usage

_LEAST_LOGPROB = -9999.0
_MAX_STOP_STRINGS = 4
# The server would take these for its model's control tokens. Their names cannot be asked for, so
# this goes by their usual shapes. An invisible joiner after the bracket makes them plain text.
_CONTROL = re.compile(
    r"<(?=[|\uff5c][^\s<>]{1,60}>|/?s>|image>|\w{0,30}_of_\w{1,30}>|__\w{1,30}__>)"
    r"|\[(?=/?INST]|IMG]|img-\d)"
)


class Logprob(BaseModel):
    token: str = ""
    logprob: float | None = None  # It can be null, as JSON has no infinity.
    piece: list[int] | None = Field(default=None, alias="bytes")
    top_logprobs: list["Logprob"] | None = None

    @property
    def candidate(self) -> TopToken:
        logprob = _LEAST_LOGPROB if self.logprob is None else max(self.logprob, _LEAST_LOGPROB)
        return TopToken(tuple(self.piece or self.token.encode()), logprob)


class Delta(BaseModel):
    content: str | None = None
    reasoning: Any = Field(
        default=None, validation_alias=AliasChoices("reasoning_content", "reasoning")
    )


class ChunkChoice(BaseModel):
    delta: Delta = Field(default=Delta(), validation_alias=AliasChoices("delta", "message"))
    logprobs: list[Logprob] | None = Field(
        default=None, validation_alias=AliasPath("logprobs", "content")
    )
    finish_reason: str | None = None


class TokenCounts(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int | None = Field(
        default=None, validation_alias=AliasPath("prompt_tokens_details", "cached_tokens")
    )

    @property
    def usage(self) -> Usage:
        return Usage(self.prompt_tokens, self.completion_tokens, self.cached_tokens or 0)


class Chunk(BaseModel):
    """A piece of a streamed reply, or a whole one that was not streamed."""

    choices: list[ChunkChoice] | None = None
    usage: TokenCounts | None = None
    error: Json | str | None = None

    @property
    def choice(self) -> ChunkChoice:
        return self.choices[0] if self.choices else ChunkChoice()


class ListedModel(BaseModel):
    id: str
    context_length: int | None = Field(
        default=None, validation_alias=AliasChoices("max_model_len", AliasPath("meta", "n_ctx"))
    )


class ModelList(BaseModel):
    data: list[ListedModel]


def sampling_fields(sampling: Sampling) -> Json:
    """Returns the request fields for these sampling options.

    Options that OpenAI's API lacks are refused, because some servers silently ignore them.
    """
    if sampling.top_k or sampling.repetition_penalty != 1 or sampling.stop_token_ids:
        raise DocOwlError(
            "unsupported_option",
            "`top_k`, `repetition_penalty` and `stop_token_ids` cannot be used with --model-url",
        )
    fields: Json = {"temperature": 0}
    # A top_p of 0 means greedy decoding, and vLLM refuses it.
    if sampling.temperature and sampling.top_p:
        seed = sampling.seed % 2**31  # llama-server's seed has 32 bits.
        fields = {"temperature": sampling.temperature, "top_p": sampling.top_p, "seed": seed}
    optional = {
        "presence_penalty": sampling.presence_penalty,
        "frequency_penalty": sampling.frequency_penalty,
        "stop": sampling.stop[:_MAX_STOP_STRINGS],  # `Transcript` applies all of them too.
    }
    return fields | {name: value for name, value in optional.items() if value}


async def chat_messages(prompt: Generation, render: Render, tiling: Tiling) -> list[Json]:
    """Converts a prompt to chat messages.

    The server applies its own template, so a raw prompt can only be sent as the user's message.
    """
    messages = []
    for message in prompt.messages:
        content: list[Json] = []
        for part in message.parts:
            if isinstance(part, Picture):
                url = await asyncio.to_thread(_data_url, await render(part.key), part, tiling)
                content.append({"type": "image_url", "image_url": {"url": url}})
            text = _CONTROL.sub("\\g<0>\u2060", part if isinstance(part, str) else part.text)
            # Adjacent texts are joined here, because servers differ in how they join them.
            if content and content[-1]["type"] == "text":
                content[-1]["text"] += text
            elif text:
                content.append({"type": "text", "text": text})
        is_plain = all(part["type"] == "text" for part in content)
        messages.append(
            {
                "role": "user" if message.role == "raw" else message.role,
                "content": "".join(part["text"] for part in content) if is_plain else content,
            }
        )
    return messages


def with_instruction(messages: list[Json], text: str) -> list[Json]:
    *earlier, last = messages
    content = last["content"]
    more = f"\n\n{text}" if isinstance(content, str) else [{"type": "text", "text": f"\n\n{text}"}]
    return [*earlier, last | {"content": content + more}]


def _data_url(image: Image, picture: Picture, tiling: Tiling) -> str:
    png = io.BytesIO()
    tiling.shrink(image, picture.max_tiles).save(png, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(png.getbuffer()).decode()}"
