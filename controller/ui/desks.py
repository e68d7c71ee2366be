"""A desk for each visitor: files, conversation and records, which outlast the tab and the server.

A browser makes up a secret key. Its desk is the folder `desks-v1/HASH` beside the uploads.
"""

import asyncio
import logging
import os
import shutil
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from controller.ui.desk_items import Item
from mplug_docowl.errors import DocOwlError
from mplug_docowl.storage import atomic_write, digest
from worker.services import Services

T = TypeVar("T")
SomeItem = TypeVar("SomeItem", bound=Item)

_GRACE_S = 7 * 86400  # for which an unvisited desk outlasts its uploads
_IDLE_S = 300
_ITEM: TypeAdapter[Item] = TypeAdapter(Annotated[Item, Field(discriminator="kind")])

log = logging.getLogger(__name__)


class Desk:
    """An item is changed in place, and then shown or saved."""

    def __init__(self, folder: Path, items: list[Item], desks: "Desks") -> None:
        self.items = {item.id: item for item in sorted(items, key=lambda item: item.created_at)}
        self.tasks: dict[str, asyncio.Task[Any]] = {}
        self.turns = {"exchange": asyncio.Lock(), "record": asyncio.Lock()}
        self.visited_at = self.checked_at = 0.0
        self.revision = time.time_ns() // 1000  # above any that an earlier server gave out
        self._revisions = dict.fromkeys(self.items, self.revision)
        self._has_changed = asyncio.Event()
        self._folder = folder
        self._desks = desks

    def all(self, kind: type[SomeItem]) -> list[SomeItem]:
        return [item for item in self.items.values() if isinstance(item, kind)]

    def get(self, kind: type[SomeItem], item_id: str) -> SomeItem:
        if not isinstance(item := self.items.get(item_id), kind):
            raise DocOwlError("not_found", "that has been removed, perhaps in another tab")
        return item

    async def add(self, item: Item) -> None:
        await self._write(item)
        self.items[item.id] = item
        self.show(item)

    def show(self, item: Item) -> None:
        self._advance()
        self._revisions[item.id] = self.revision

    async def save(self, item: Item) -> None:
        if item.id in self.items:
            self.show(item)
            await self._write(item)

    async def remove(self, item: Item) -> None:
        self.cancel(item.id)
        self.items.pop(item.id, None)
        self._advance()
        await self._desks.on_disk(partial(self._path(item).unlink, missing_ok=True))

    async def changes(self, after: int, patience_s: float) -> list[Item]:
        """Waits until there are some. A revision from elsewhere gets every item."""
        if after == self.revision:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_changed.wait(), patience_s)
        since = after if after <= self.revision else 0
        return [item for item in self.items.values() if self._revisions[item.id] > since]

    def begin(self, name: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """It takes the place of any task of that name."""

        def forget(ended: asyncio.Task[T]) -> None:
            if self.tasks.get(name) is ended:
                del self.tasks[name]

        self.cancel(name)
        task = self.tasks[name] = asyncio.create_task(work)
        task.add_done_callback(forget)
        return task

    def cancel(self, name: str) -> None:
        if task := self.tasks.pop(name, None):
            task.cancel()

    def _advance(self) -> None:
        self.revision += 1
        self._has_changed.set()
        self._has_changed = asyncio.Event()

    def _path(self, item: Item) -> Path:
        return self._folder / f"{item.id}.json"

    async def _write(self, item: Item) -> None:
        def write() -> None:
            with atomic_write(self._path(item)) as file:
                file.write(content)

        content = item.model_dump_json().encode()
        await self._desks.on_disk(write)


class Desks:
    def __init__(self, services: Services) -> None:
        self._uploads = services.uploads
        self._folder = services.uploads.stores_folder.with_name("desks-v1")
        self._lifetime_s = services.settings.upload_ttl + _GRACE_S
        self._open: dict[str, Desk] = {}
        self._thread = ThreadPoolExecutor(1)  # so that no write overtakes another

    async def open(self, key: str) -> Desk:
        folder = self._folder / digest(key)
        if folder.name not in self._open:
            items = await self.on_disk(partial(_read, folder))
            self._open.setdefault(folder.name, Desk(folder, items, self))
        self._open[folder.name].visited_at = time.monotonic()
        return self._open[folder.name]

    async def on_disk(self, work: Callable[[], T]) -> T:
        with self._uploads.storing():
            return await asyncio.shield(asyncio.wrap_future(self._thread.submit(work)))

    async def run(self) -> None:
        """Closes the desks that are idle, and deletes those that have been for long."""
        try:
            while True:
                await self.on_disk(partial(self._sweep, set(self._open)))
                for name, desk in list(self._open.items()):
                    if not desk.tasks and time.monotonic() - desk.visited_at > _IDLE_S:
                        del self._open[name]
                await asyncio.sleep(60)
        finally:
            for desk in self._open.values():
                for name in list(desk.tasks):
                    desk.cancel(name)

    def _sweep(self, in_use: set[str]) -> None:
        for folder in self._folder.glob("*"):
            with suppress(OSError):
                if folder.name in in_use:
                    os.utime(folder)
                elif time.time() - folder.stat().st_mtime > self._lifetime_s:
                    shutil.rmtree(folder)


def _read(folder: Path) -> list[Item]:
    items = []
    for path in folder.glob("*.json"):
        try:
            items.append(_ITEM.validate_json(path.read_bytes()))
        except ValidationError:
            log.warning("skipping %s, which is damaged or of a later version", path)
    return items
