"""What `/v1/ask`, `/v1/extract` and `/v1/parse` have in common."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable

from fastapi import UploadFile

from mplug_docowl import bounds
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Detail, Done, FileRef, PageRead, Progress, Token
from mplug_docowl.structure import Page
from worker.http.bodies import Body
from worker.http.call import Call
from worker.http.error_replies import error_body


class PagesBody(Body):
    pages: bounds.Pages | None = None
    """Which pages to use, by position from 1, such as `2,5-7`."""


class FileForm(PagesBody):
    file: UploadFile | None = None
    file_id: str | None = None
    """From `/v1/files`, instead of `file`."""
    stream: bool = False
    """Send server-sent events: `progress`, any `token`, and then `result` or `error`."""

    async def file_ref(self, call: Call, detail: Detail = "auto") -> FileRef:
        uploads = call.services.uploads
        if self.file_id and not self.file:
            return uploads.get(self.file_id).ref(detail)
        if self.file and not self.file_id:
            name = self.file.filename or "file"
            return await asyncio.to_thread(uploads.add_inline, self.file.file, name, detail)
        raise DocOwlError("invalid_request", "give either `file` or `file_id`")


async def only_once(call: Call) -> None:
    form = await call.http.form()
    if repeated := [name for name in form if len(form.getlist(name)) > 1]:
        raise DocOwlError("invalid_request", f"give `{repeated[0][:60]}` only once")


async def sse_events(
    call: Call, result: Callable[[Done, list[Page]], str]
) -> AsyncIterator[dict[str, str]]:
    """`result` gives the JSON of the last event."""
    pages = []
    try:
        async for event in call.events():
            if isinstance(event, Progress):
                data = {"stage": event.stage, "done": event.done, "total": event.total}
                yield {"event": "progress", "data": json.dumps(data)}
            elif isinstance(event, Token) and event.text:
                yield {"event": "token", "data": json.dumps({"text": event.text})}
            elif isinstance(event, PageRead):
                pages.append(event.page)
            elif isinstance(event, Done):
                yield {"event": "result", "data": await asyncio.to_thread(result, event, pages)}
    except DocOwlError as error:
        yield {"event": "error", "data": json.dumps(error_body(error).model_dump())}
