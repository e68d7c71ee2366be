"""Remembers what was read from files, so that it is done once."""

import asyncio
from collections.abc import Awaitable, Callable, Set
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache
from pydantic import TypeAdapter

from mplug_docowl.storage import DiskCache, derived_from, derived_key

T = TypeVar("T")

_MEMORY_BYTES = 40 << 20


class PageStore:
    """Keys come from `derived_key`. What is read under one `variant` is not used under another.

    A variant that has changed and changed back must be a new object: what was being read
    meanwhile is then not kept.
    """

    def __init__(self, disk: DiskCache, variant: Callable[[], object]) -> None:
        self._disk = disk
        self._variant = variant
        self._memory: LRUCache[str, tuple[Any, int]] = LRUCache(_MEMORY_BYTES, lambda x: x[1])
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def problem(self) -> str | None:
        return self._disk.problem

    def rest(self) -> None:
        self._memory.clear()

    async def forget(self, sha256s: Set[str]) -> None:
        for key in list(filter(derived_from(sha256s), self._memory)):
            del self._memory[key]
        await asyncio.to_thread(self._disk.forget, sha256s)

    def is_computing(self, key: str) -> bool:
        return key in self._locks and self._locks[key].locked()

    async def remember(
        self, key: str, compute: Callable[[], Awaitable[T]], size: Callable[[T], int]
    ) -> T:
        """In memory. Callers with one key at one time share the work."""
        async with self._locks.setdefault(key, asyncio.Lock()):
            name = derived_key([key], variant := self._variant())
            if name in self._memory:
                value: T = self._memory[name][0]
                return value
            value = await compute()
            if (num_bytes := size(value) + 256) <= _MEMORY_BYTES and self._variant() is variant:
                self._memory[name] = value, num_bytes
            return value

    async def persist(
        self, key: str, kind: TypeAdapter[T], compute: Callable[[], Awaitable[T]]
    ) -> T:
        """On disk too."""

        async def fetch() -> tuple[T, int]:
            name = derived_key([key], variant := self._variant())
            if data := await asyncio.to_thread(self._disk.get, name):
                return kind.validate_json(data), len(data)
            value = await compute()
            data = kind.dump_json(value)
            if self._variant() is variant:
                await asyncio.to_thread(self._disk.put, name, [data])
            return value, len(data)

        return (await self.remember(key, fetch, lambda pair: 4 * pair[1]))[0]
