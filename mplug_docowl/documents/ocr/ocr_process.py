"""OCR in a process of its own, which is tried again for as long as it fails to start."""

import asyncio
import logging
from dataclasses import dataclass, replace
from pathlib import Path

from PIL.Image import Image, new

from mplug_docowl.documents.page import Line
from mplug_docowl.errors import DocOwlError
from mplug_docowl.options import Options
from mplug_docowl.system.sandbox import Role, Sandbox

_ROLE = Role("ocr", "unreadable_file", is_slow_to_start=True)
_MAX_BACK_OFF_S = 60

log = logging.getLogger(__name__)


def recognise(image: Image, cache_dir: Path, is_int8: bool) -> list[Line]:
    """Runs in the OCR process."""
    from mplug_docowl.documents.ocr.recogniser import recogniser

    return recogniser(cache_dir, is_int8)(image)


@dataclass(frozen=True)
class Variant:
    """Whatever decides the text that OCR gives for a picture."""

    is_working: bool
    is_int8: bool


class Ocr:
    def __init__(self, options: Options) -> None:
        self.problem: str | None = None
        is_int8 = options.load_8bit is not False and not options.exact
        self.variant = Variant(options.ocr != "never", is_int8)
        self._cache_dir = options.cache_dir
        self._sandbox = Sandbox(_ROLE, 1, options.decode_timeout)
        self._recovery: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if self.variant.is_working and (cause := await self._failure()) and not self.problem:
            self._set_problem(f"OCR failed to start ({cause}); reading pictures alone")
            log.warning("%s", self.problem)
            self._recovery = asyncio.create_task(self._recover())

    async def recognise(self, image: Image) -> list[Line]:
        """A failure is the picture's fault only if OCR can still read a blank one."""
        try:
            return await self._recognise(image) if self.variant.is_working else []
        except DocOwlError:
            await self.start()
            if self.variant.is_working:
                raise
        return []

    async def rest(self) -> None:
        if self._recovery:
            self._recovery.cancel()
            await asyncio.wait([self._recovery])
        if self.problem:  # its next use will show whether it still has one
            self._set_problem(None)
        await self._sandbox.rest()

    async def _recognise(self, image: Image) -> list[Line]:
        return await self._sandbox.call(recognise, image, self._cache_dir, self.variant.is_int8)

    async def _failure(self) -> DocOwlError | None:
        try:
            await self._recognise(new("RGB", (32, 32), "white"))
        except DocOwlError as error:
            return error
        return None

    async def _recover(self) -> None:
        pause_s = 1
        while self.problem:
            await self._sandbox.rest()  # only a new process clears a half-failed import
            await asyncio.sleep(pause_s)
            pause_s = min(2 * pause_s, _MAX_BACK_OFF_S)
            if not await self._failure():
                self._set_problem(None)
                log.info("OCR works again")

    def _set_problem(self, problem: str | None) -> None:
        self.problem, self.variant = problem, replace(self.variant, is_working=not problem)
