"""Remembers what was read from files, so that it is done once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache
from pydantic import TypeAdapter

from mplug_docowl.storage import DiskCache, digest

T = TypeVar("T")

_MEMORY_BYTES = 40 << 20


class PageStore:
    """What is read under one `variant` is kept apart, on disk, from what is read under another."""

    def __init__(self, disk: DiskCache, variant: Callable[[], tuple[object, ...]]) -> None:
        self._disk = disk
        self._variant = variant
        self._memory: LRUCache[str, tuple[Any, int]] = LRUCache(_MEMORY_BYTES, lambda x: x[1])
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def problem(self) -> str | None:
        return self._disk.problem

    def rest(self) -> None:
        self._memory.clear()

    async def remember(
        self, key: tuple[object, ...], compute: Callable[[], Awaitable[T]], size: Callable[[T], int]
    ) -> T:
        """In memory. Callers with one key at one time share the work."""
        name = digest(*key)
        async with self._locks.setdefault(name, asyncio.Lock()):
            if name in self._memory:
                value: T = self._memory[name][0]
                return value
            value = await compute()
            if (num_bytes := size(value) + 256) <= _MEMORY_BYTES:
                self._memory[name] = value, num_bytes
            return value

    async def persist(
        self, key: tuple[object, ...], kind: TypeAdapter[T], compute: Callable[[], Awaitable[T]]
    ) -> T:
        """On disk too."""

        def name() -> str:
            return digest(*key, *self._variant())

        async def fetch() -> tuple[T, int]:
            if data := await asyncio.to_thread(self._disk.get, name()):
                return kind.validate_json(data), len(data)
            value = await compute()
            data = kind.dump_json(value)
            await asyncio.to_thread(self._disk.put, name(), [data])
            return value, len(data)

        return (await self.remember(key, fetch, lambda pair: 4 * pair[1]))[0]
