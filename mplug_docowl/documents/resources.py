"""The helper processes and the store that all the requests of one process share."""

from mplug_docowl.documents.ocr.ocr_process import Ocr
from mplug_docowl.documents.page import Turning
from mplug_docowl.documents.page_store import PageStore
from mplug_docowl.options import Options
from mplug_docowl.schema_checker import SchemaChecker
from mplug_docowl.storage import DiskCache
from mplug_docowl.system.sandbox import Role, Sandbox
from mplug_docowl.text_models.text_process import TextModels

NUM_DECODERS = 2


class Resources:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.decoders = Sandbox(
            Role("decoder", "unreadable_file"), NUM_DECODERS, options.decode_timeout
        )
        self.ocr = Ocr(options)
        self.schema_checker = SchemaChecker(options.decode_timeout)
        self.text_models = TextModels(
            options.rerank_model,
            options.span_model,
            options.decode_timeout,
            options.helpers_use_int8,
            options.cache_dir,
        )
        disk = DiskCache(options.cache_dir / "pages", options.disk_cache_mb << 20)
        self.store = PageStore(disk, lambda: self.ocr.variant)

    @property
    def degraded(self) -> list[str]:
        return list(
            filter(None, [self.ocr.problem, self.store.problem, *self.text_models.problems])
        )

    @property
    def turning(self) -> Turning:
        if self.options.exact:
            return "none"
        return "all" if self.ocr.variant.is_working else "digital"

    async def rest(self) -> None:
        """Gives back the memory and the processes. They return when they are needed."""
        await self.decoders.rest()
        await self.ocr.rest()
        await self.schema_checker.rest()
        await self.text_models.rest()
        self.store.rest()
