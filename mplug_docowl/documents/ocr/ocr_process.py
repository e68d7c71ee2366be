"""OCR in a process of its own, which may fail to start."""

import logging
from pathlib import Path

from PIL.Image import Image, new

from mplug_docowl.documents.page import Line
from mplug_docowl.errors import DocOwlError
from mplug_docowl.options import Options
from mplug_docowl.system.sandbox import Sandbox

log = logging.getLogger(__name__)


def recognise(image: Image, cache_dir: Path, is_int8: bool) -> list[Line]:
    """Runs in the OCR process."""
    from mplug_docowl.documents.ocr.recogniser import recogniser

    return recogniser(cache_dir, is_int8)(image)


class Ocr:
    def __init__(self, options: Options) -> None:
        self.problem: str | None = None
        self._options = options
        self._sandbox = Sandbox(1, options.decode_timeout)
        self._has_started = False
        self._is_int8 = options.load_8bit is not False and not options.exact

    @property
    def may_work(self) -> bool:
        return self._options.ocr != "never" and not self.problem

    @property
    def variant(self) -> tuple[bool, bool]:
        """Whatever decides the text that it gives for a picture."""
        return self.may_work, self._is_int8

    async def start(self) -> None:
        if self.may_work and not self._has_started:
            try:
                await self._recognise(new("RGB", (32, 32), "white"))
                self._has_started = True
            except DocOwlError as error:
                self.problem = f"OCR failed to start ({error}); reading pictures alone"
                log.warning("%s", self.problem)

    async def recognise(self, image: Image) -> list[Line]:
        await self.start()
        return await self._recognise(image) if self.may_work else []

    async def rest(self) -> None:
        await self._sandbox.rest()

    async def _recognise(self, image: Image) -> list[Line]:
        return await self._sandbox.call(recognise, image, self._options.cache_dir, self._is_int8)
