"""The public API, as the page calls it."""

from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

import httpx
from httpx_sse import aconnect_sse

from mplug_docowl.errors import DocOwlError
from worker.settings import Settings
from worker.uploads import UNLISTED

Json = dict[str, Any]


def _failure(body: Json) -> DocOwlError:
    return DocOwlError(body["error"]["code"], body["error"]["message"])


class Client:
    def __init__(self, settings: Settings) -> None:
        self._http = httpx.AsyncClient(
            base_url=settings.own_url,
            headers=settings.auth_headers,
            timeout=settings.request_timeout + 10,
            trust_env=False,
            verify=False,  # it is this very server, whose certificate is not for a loopback name
        )

    async def workers(self) -> list[Json]:
        return list((await self._call("GET", "/status")).json()["workers"])

    async def upload(self, path: Path) -> Json:
        with path.open("rb") as file:
            content = {"files": {"file": file}, "data": {"purpose": UNLISTED}}
            return dict((await self._call("POST", "/v1/files", **content)).json())

    async def prepare(self, file_id: str, model: str | None, detail: str) -> None:
        params = {"detail": detail} | ({"model": model} if model else {})
        await self._call("POST", f"/v1/files/{file_id}/prepare", params=params)

    async def stream(self, route: str, fields: Json) -> AsyncGenerator[tuple[str, Json], None]:
        data = {name: value for name, value in fields.items() if value not in (None, "")}
        async with aconnect_sse(self._http, "POST", route, data=data | {"stream": True}) as source:
            if source.response.is_error:
                await source.response.aread()
                raise _failure(source.response.json())
            async for event in source.aiter_sse():
                if event.event == "error":
                    raise _failure(event.json())
                if event.data:
                    yield event.event, event.json()

    async def _call(self, method: str, route: str, **content: Any) -> httpx.Response:
        reply = await self._http.request(method, route, **content)
        if reply.is_error:
            raise _failure(reply.json())
        return reply
