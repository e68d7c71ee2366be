"""OpenAI's request for a response, and what it means here."""

import re
from itertools import groupby
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, ValidationError

from mplug_docowl import bounds
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Detail, FileRef, Request, Sampling, Turn
from worker.http import bodies
from worker.http.bodies import Body
from worker.http.error_replies import from_validation
from worker.http.file_search import FileSearch
from worker.http.openai_bodies import (
    Function,
    Hinted,
    Json,
    NamedSchema,
    Objects,
    OpenAIRequest,
    joined,
    one_file,
    unsupported,
)
from worker.services import Services

# What wants a text to be written, and not a fact to be found.
_WANTS_WRITING = re.compile(
    r"(?:^|[.:,\n]|\b(?:please|you))\s{0,4}(?:briefly )?"
    r"(?:summari[sz]e|describe|explain|translate|transcribe|(?:re)?write|draft|caption)\b"
    r"|\b(?:give|want|need|provide)(?: me)? an? (?:\w+ )?(?:summary|overview|description)\b"
    r"|\bwhat(?:'s| is) (?:in )?(?:this|the) (?:document|file|pdf|page|image|picture|photo)"
    r"(?: about)?\W*$",
    re.IGNORECASE,
)


class InputText(Hinted):
    type: Literal["input_text", "output_text"]
    text: str
    # Clients send these back with an earlier answer.
    annotations: Objects = []
    logprobs: Objects = []
    parsed: Any = None


class Refusal(Body):
    type: Literal["refusal"]
    text: str = Field(alias="refusal")


class InputImage(Hinted):
    type: Literal["input_image"]
    file_id: str | None = None
    image_url: str | None = None
    detail: Detail = "auto"


class InputFile(Hinted):
    type: Literal["input_file"]
    file_id: str | None = None
    file_data: str | None = None
    file_url: str | None = None
    filename: str | None = None
    detail: Detail = "auto"


Part = Annotated[InputText | Refusal | InputImage | InputFile, Field(discriminator="type")]


class Item(Body):
    id: str | None = None
    status: str | None = None


class InputMessage(Item):
    type: Literal["message"] = "message"
    role: Literal["system", "developer", "user", "assistant"]
    content: Annotated[list[Part], Field(fail_fast=True)] | str
    phase: str | None = None


class EarlierCall(Item):
    type: Literal["function_call"]
    name: str
    call_id: str
    arguments: str
    parsed_arguments: Any = None


class CallOutput(Item):
    type: Literal["function_call_output"]
    call_id: str
    output: str


class EarlierSearch(Item):
    type: Literal["file_search_call"]
    queries: list[str] = Field(default=[], fail_fast=True)
    results: Objects = []


InputItem = Annotated[
    Annotated[InputMessage, Tag("message")]
    | Annotated[EarlierCall, Tag("function_call")]
    | Annotated[CallOutput, Tag("function_call_output")]
    | Annotated[EarlierSearch, Tag("file_search_call")],
    Discriminator(
        lambda item: str(item.get("type") or "message") if isinstance(item, dict) else None,
        custom_error_type="unknown_item",
        custom_error_message="give a message, or an item of an earlier reply; none is stored here",
    ),
]


class Format(NamedSchema):
    type: Literal["text", "json_object", "json_schema"]

    def to_schema(self) -> Json | None:
        return {"json_schema": self.json_schema, "json_object": {"type": "object"}}.get(self.type)


class TextOptions(Body):
    format: Format = Format(type="text")
    """With a document, a schema is filled as `/v1/extract` fills it."""
    verbosity: Literal["medium"] = "medium"


class Reasoning(Body):
    effort: Literal["none"] = "none"


class ResponseRequest(OpenAIRequest):
    input: Annotated[list[InputItem], Field(min_length=1, fail_fast=True)] | str
    instructions: str | None = None
    """They reach the model when it writes. They do not restyle an answer that is copied."""
    max_output_tokens: bounds.TokenCount | None = None
    text: TextOptions = TextOptions()
    include: list[Literal["file_search_call.results", "reasoning.encrypted_content"]] = Field(
        default=[], fail_fast=True
    )
    # These are refused unless they change nothing.
    previous_response_id: str | None = None
    conversation: str | Json | None = None
    background: Literal[False] = False
    truncation: Literal["disabled"] = "disabled"
    top_logprobs: Literal[0] = 0
    max_tool_calls: bounds.TokenCount | None = None
    reasoning: Reasoning = Reasoning()

    @property
    def items(self) -> list[InputItem]:
        if isinstance(self.input, str):
            return [InputMessage(role="user", content=self.input)]
        return self.input

    def chosen_tools(self) -> tuple[Function | None, FileSearch | None]:
        """A search that is offered is always made."""
        searches = [tool for tool in self.tools if tool.get("type") == "file_search"]
        if not searches or self.tool_choice == "none":
            return self.forced_function(), None
        if len(searches) > 1:
            unsupported("tools", "give one file_search, with all the stores")
        try:
            search = FileSearch.model_validate(searches[0])
        except ValidationError as error:
            refusal = from_validation(error)
            raise DocOwlError(refusal.code, f"file_search: {refusal}") from None
        others = [tool for tool in self.tools if tool.get("type") != "file_search"]
        is_only = self.tool_choice in ("auto", "required") and not others
        if is_only or self.tool_choice == {"type": "file_search"}:
            return None, search
        return self.model_copy(update={"tools": others}).forced_function(), search

    async def request(
        self, services: Services, function: Function | None, searches: bool
    ) -> Request:
        """A plain question about documents is an `ask`; anything else is a chat."""
        self.check_not_stored()
        if self.previous_response_id or self.conversation:
            field = "previous_response_id" if self.previous_response_id else "conversation"
            unsupported(field, "this server keeps no replies, so send the earlier ones in `input`")
        turns = await self._turns(services)
        schema = function.schema if function else self.text.format.to_schema()
        question = turns[-1].text.strip()
        has_files = any(isinstance(part, FileRef) for turn in turns for part in turn.parts)
        is_plain = schema is None and question and not _WANTS_WRITING.search(question)
        is_ask = is_plain and (has_files or searches)
        if is_ask:
            turns = _about_the_latest([turn for turn in turns if turn.role != "system"])
        seed = bodies.seeded(None, services.settings)
        return Request(
            "ask" if is_ask else "chat",
            tuple(turns),
            self.model,
            Sampling(self.max_output_tokens, self.temperature, self.top_p, **seed),
            schema,
            self.pages,
            locale=services.settings.locale,
        )

    async def _turns(self, services: Services) -> list[Turn]:
        """A file and its question often come as two messages, which are made one."""
        messages = [x for x in self.items if isinstance(x, InputMessage)]
        parts = (part for x in messages if isinstance(x.content, list) for part in x.content)
        num_files = sum(isinstance(part, InputImage | InputFile) for part in parts)
        services.settings.check_limit("max_images", num_files, "pictures and files")
        said = [Turn("system", (self.instructions,))] if self.instructions else []
        for number, item in enumerate(self.items):
            if not isinstance(item, EarlierSearch):
                said.append(await _turn(services, item, f"input.{number}"))
        if not said or said[-1].role != "user":
            raise DocOwlError("invalid_request", "the last message must be the user's")
        return [
            Turn(role, joined([part for turn in run for part in turn.parts]))
            for role, run in groupby(said, lambda turn: turn.role)
        ]


def _about_the_latest(turns: list[Turn]) -> list[Turn]:
    """A question that brings a file of its own is not about the earlier ones."""
    *earlier, last = turns
    if all(isinstance(part, str) for part in last.parts):
        return turns
    return [*(Turn(turn.role, (turn.text,)) for turn in earlier), last]


async def _turn(
    services: Services, item: InputMessage | EarlierCall | CallOutput, where: str
) -> Turn:
    if isinstance(item, EarlierCall):
        return Turn("assistant", (item.arguments,))
    if isinstance(item, CallOutput):
        return Turn("user", (item.output,))
    role = "system" if item.role == "developer" else item.role
    if isinstance(item.content, str):
        return Turn(role, (item.content,))
    parts = [await _part(services, x, f"{where}.content.{n}") for n, x in enumerate(item.content)]
    return Turn(role, tuple(parts))


async def _part(services: Services, part: Part, where: str) -> str | FileRef:
    if isinstance(part, InputImage):
        return await one_file(services, part.file_id, part.image_url, where, part.detail)
    if isinstance(part, InputFile):
        data, name = part.file_data or part.file_url, part.filename or where
        return await one_file(services, part.file_id, data, name, part.detail)
    return part.text
