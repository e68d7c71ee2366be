"""OpenAI's chat request, and what it means here."""

from typing import Annotated, Any, Literal

from pydantic import Field

from mplug_docowl import bounds
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Detail, FileRef, Request, Sampling, Turn
from worker.http import bodies
from worker.http.bodies import Body
from worker.http.inputs import inline_file
from worker.services import Services


class TextPart(Body):
    type: Literal["text"]
    text: str


class ImageUrl(Body):
    url: str
    detail: Detail = "auto"


class ImagePart(Body):
    type: Literal["image_url"]
    image_url: ImageUrl


class File(Body):
    file_id: str | None = None
    file_data: str | None = None
    filename: str | None = None
    detail: Detail = "auto"


class FilePart(Body):
    type: Literal["file"]
    file: File


Part = Annotated[TextPart | ImagePart | FilePart, Field(discriminator="type")]
Nothing = Annotated[list[Any], Field(max_length=0)]


class ChatMessage(Body):
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[list[Part], Field(fail_fast=True)] | str
    # Clients send these back with an earlier answer.
    annotations: Nothing = []
    tool_calls: Nothing = []
    parsed: Any = None


class NamedSchema(Body):
    name: str = ""
    description: str = ""
    json_schema: dict[str, Any] = Field(default={}, alias="schema")
    strict: bool = True
    """A schema is always enforced."""


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None

    def to_schema(self) -> dict[str, Any] | None:
        if (self.type == "json_schema") != (self.json_schema is not None):
            raise DocOwlError("invalid_request", "`json_schema` goes with type json_schema")
        if self.json_schema:
            return self.json_schema.json_schema
        return {"type": "object"} if self.type == "json_object" else None


class StreamOptions(Body):
    include_usage: bool = False


class ChatRequest(Body):
    model: str | None = None
    messages: list[ChatMessage] = Field(min_length=1, fail_fast=True)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    max_tokens: bounds.TokenCount | None = None
    max_completion_tokens: bounds.TokenCount | None = None
    temperature: bounds.Temperature = 0
    top_p: bounds.TopP = 1
    top_k: bodies.TopK = 0
    seed: bounds.Seed | None = None
    stop: bodies.Stop | None = None
    presence_penalty: bounds.Penalty = 0
    frequency_penalty: bounds.Penalty = 0
    repetition_penalty: bounds.RepetitionPenalty = 1
    logprobs: bool = False
    top_logprobs: bounds.TopLogprobs = 0
    response_format: ResponseFormat = ResponseFormat(type="text")
    pages: bounds.Pages | None = None
    """Which pages of each file to consider, such as `2,5-7`."""
    n: Literal[1] = 1
    store: Literal[False] = False
    user: str | None = None
    """The caller's own label, which has no effect on an answer."""

    async def request(self, services: Services) -> Request:
        if self.top_logprobs and not self.logprobs:
            raise DocOwlError("invalid_request", "`top_logprobs` needs `logprobs`")
        if self.messages[-1].role != "user":
            raise DocOwlError("invalid_request", "the last message must be the user's")
        lists = (m.content for m in self.messages if isinstance(m.content, list))
        num_files = sum(not isinstance(part, TextPart) for parts in lists for part in parts)
        services.settings.check_limit("max_images", num_files, "pictures and files")
        turns = [await _turn(services, m, number) for number, m in enumerate(self.messages)]
        sampling = Sampling(
            self.max_completion_tokens or self.max_tokens,
            self.temperature,
            self.top_p,
            max(self.top_k, 0),
            stop=bodies.stop_strings(self.stop),
            presence_penalty=self.presence_penalty,
            frequency_penalty=self.frequency_penalty,
            repetition_penalty=self.repetition_penalty,
            top_logprobs=self.top_logprobs,
            needs_logprobs=self.logprobs,
            **bodies.seeded(self.seed, services.settings),
        )
        schema = self.response_format.to_schema()
        return Request("chat", tuple(turns), self.model, sampling, schema, self.pages)


async def _turn(services: Services, message: ChatMessage, number: int) -> Turn:
    role = "system" if message.role == "developer" else message.role
    if isinstance(message.content, str):
        return Turn(role, (message.content,))
    parts: list[str | FileRef] = []
    for index, part in enumerate(message.content):
        if not isinstance(part, TextPart):
            parts.append(await _file(services, part, f"messages.{number}.content.{index}"))
        else:  # two texts in a row must not run into one word
            parts.append("\n" * bool(parts and isinstance(parts[-1], str)) + part.text)
    return Turn(role, tuple(parts))


async def _file(services: Services, part: ImagePart | FilePart, where: str) -> FileRef:
    if isinstance(part, ImagePart):
        return await inline_file(services, part.image_url.url, where, part.image_url.detail)
    file = part.file
    if file.file_id is not None and file.file_data is None:
        return services.uploads.get(file.file_id).ref(file.detail)
    if file.file_data is not None and file.file_id is None:
        return await inline_file(services, file.file_data, file.filename or where, file.detail)
    raise DocOwlError("invalid_request", f"{where}: give either `file_id` or `file_data`")
