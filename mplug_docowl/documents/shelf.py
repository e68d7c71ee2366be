"""Opens documents, and remembers what was read from them so that it is done once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from cachetools import LRUCache
from PIL.Image import Image, new
from pydantic import TypeAdapter

from mplug_docowl.documents import decoding
from mplug_docowl.documents.page import Line
from mplug_docowl.documents.sandbox import Sandbox
from mplug_docowl.errors import DocOwlError
from mplug_docowl.options import Options
from mplug_docowl.storage import DiskCache, digest

T = TypeVar("T")

_MEMORY_BYTES = 40 << 20

log = logging.getLogger(__name__)


class Shelf:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.decoder = Sandbox(2, options.decode_timeout)
        self._ocr = Sandbox(1, options.decode_timeout)
        self._ocr_problem: str | None = None
        self._ocr_has_started = False
        self._is_int8 = options.load_8bit is not False and not options.exact
        self._disk = DiskCache(options.cache_dir / "pages", options.disk_cache_mb << 20)
        self._memory: LRUCache[str, tuple[Any, int]] = LRUCache(_MEMORY_BYTES, lambda x: x[1])
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def degraded(self) -> list[str]:
        return list(filter(None, [self._ocr_problem, self._disk.problem]))

    @property
    def may_have_ocr(self) -> bool:
        return self.options.ocr != "never" and not self._ocr_problem

    async def start_ocr(self) -> None:
        if self.may_have_ocr and not self._ocr_has_started:
            try:
                await self._recognise(new("RGB", (32, 32), "white"))
                self._ocr_has_started = True
            except DocOwlError as error:
                self._ocr_problem = f"OCR failed to start ({error}); reading pictures alone"
                log.warning("%s", self._ocr_problem)

    async def recognise(self, image: Image) -> list[Line]:
        await self.start_ocr()
        return await self._recognise(image) if self.may_have_ocr else []

    async def _recognise(self, image: Image) -> list[Line]:
        return await self._ocr.call(
            decoding.recognise, image, self.options.cache_dir, self._is_int8
        )

    async def rest(self) -> None:
        await self.decoder.rest()
        await self._ocr.rest()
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

    async def store(
        self, key: tuple[object, ...], kind: TypeAdapter[T], compute: Callable[[], Awaitable[T]]
    ) -> T:
        """On disk too. What is read with another OCR, or with none, is kept apart."""

        def name() -> str:
            return digest(*key, self.may_have_ocr, self._is_int8)

        async def fetch() -> tuple[T, int]:
            if data := await asyncio.to_thread(self._disk.get, name()):
                return kind.validate_json(data), len(data)
            value = await compute()
            data = kind.dump_json(value)
            await asyncio.to_thread(self._disk.put, name(), [data])
            return value, len(data)

        return (await self.remember(key, fetch, lambda pair: 4 * pair[1]))[0]
