"""What the stores' routes share: bodies, counts and lists."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, get_args

import fastapi
from pydantic import BaseModel, Field, FiniteFloat

from mplug_docowl.collection.index import Status
from mplug_docowl.errors import DocOwlError
from worker.http.bodies import Body

Json = dict[str, Any]

MAX_FILES_AT_ONCE = 10_000

Key = Annotated[str, Field(max_length=64)]
Text = Annotated[str, Field(max_length=512)]
Value = Text | bool | int | FiniteFloat
Attributes = Annotated[dict[Key, Value], Field(max_length=16)]
FileIds = Annotated[list[Text], Field(max_length=MAX_FILES_AT_ONCE, fail_fast=True)]


class Chunking(Body):
    type: Literal["auto"]
    """Each page is indexed whole, so there is no size to choose."""


class Paging(BaseModel):
    limit: int = Field(default=20, ge=1, le=10_000)
    order: Literal["asc", "desc"] = "desc"
    after: str | None = None
    before: str | None = None

    def page(self, items: Sequence[Any], describe: Callable[[Any], Json]) -> Json:
        """`items` have an `id`, and the oldest is first."""
        items = items[::-1] if self.order == "desc" else items
        ids = [item.id for item in items]
        # A caller that deletes as it lists names one that is gone, and with it all before it.
        start = ids.index(self.after) + 1 if self.after in ids else 0
        if self.before and self.before not in ids:
            raise DocOwlError("not_found", "`before` names nothing in this list")
        within = items[start : ids.index(self.before) if self.before else None]
        data = within[-self.limit :] if self.before and not self.after else within[: self.limit]
        return {
            "object": "list",
            "data": list(map(describe, data)),
            "first_id": data[0].id if data else None,
            "last_id": data[-1].id if data else None,
            "has_more": len(within) > self.limit,
        }


def file_counts(counts: Counter[str]) -> dict[str, int]:
    return {status: counts[status] for status in get_args(Status)} | {"total": counts.total()}


def poll_soon(response: fastapi.Response) -> None:
    """The client's own interval is a second."""
    response.headers["openai-poll-after-ms"] = "250"
