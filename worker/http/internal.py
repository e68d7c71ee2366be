"""The boundary itself over HTTP, for a controller: one JSON event a line."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, UploadFile
from fastapi.responses import StreamingResponse
from pydantic import Field, TypeAdapter

from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Event, Request
from worker.http.call import Shared, ThisCall
from worker.http.error_replies import error_body

router = APIRouter(prefix="/internal", include_in_schema=False)

REQUEST = TypeAdapter(Request)
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="type")])


@router.post("/run")
async def run(body: Request, call: ThisCall) -> StreamingResponse:
    """A blank line is a keep-alive. A failure is an error body on a line of its own."""

    async def lines() -> AsyncIterator[bytes]:
        try:
            async for event in call.events():
                yield (EVENT.dump_json(event) if event else b"") + b"\n"
        except DocOwlError as error:
            yield error_body(error).model_dump_json().encode() + b"\n"

    call.start(body)
    return StreamingResponse(lines(), media_type="application/x-ndjson")


@router.post("/files", status_code=204)
async def receive_file(file: UploadFile, services: Shared) -> None:
    await asyncio.to_thread(services.uploads.add_inline, file.file, "")
