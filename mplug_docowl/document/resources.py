"""Holds the helper processes and the page cache that all the requests of one process share."""

from mplug_docowl.config import NO_MODEL, Options
from mplug_docowl.document.ocr.process import Ocr
from mplug_docowl.document.page_cache import PageCache
from mplug_docowl.document.page_ref import Turning
from mplug_docowl.json_schema.checker import SchemaChecker
from mplug_docowl.llm.text_models import TextModels
from mplug_docowl.system.sandbox import Sandbox, SandboxRole
from mplug_docowl.system.storage import DiskCache

NUM_DECODERS = 2


class Resources:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.decoders = Sandbox(
            SandboxRole("decoder", "unreadable_file"), NUM_DECODERS, options.decode_timeout
        )
        self.ocr = Ocr(options)
        self.schema_checker = SchemaChecker(options.decode_timeout)
        self.text_models = TextModels(
            None if options.reader_model == NO_MODEL else options.reader_model,
            None if options.rerank_model == NO_MODEL else options.rerank_model,
            None if options.span_model == NO_MODEL else options.span_model,
            options.decode_timeout,
            options.helpers_use_int8,
            options.cache_dir,
        )
        disk = DiskCache(options.cache_dir / "pages", options.disk_cache_mb << 20)
        self.store = PageCache(disk, lambda: self.ocr.variant)

    @property
    def degraded(self) -> list[str]:
        """Lists the problems that OCR, the cache and the text models have at present."""
        return list(
            filter(None, [self.ocr.problem, self.store.problem, *self.text_models.problems])
        )

    @property
    def turning(self) -> Turning:
        if self.options.exact:
            return "none"
        return "all" if self.ocr.variant.is_working else "digital"

    async def rest(self) -> None:
        """Frees the memory and stops the helper processes, which start again when needed."""
        await self.decoders.rest()
        await self.ocr.rest()
        await self.schema_checker.rest()
        await self.text_models.rest()
        self.store.rest()
