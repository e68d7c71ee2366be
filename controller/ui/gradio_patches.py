"""Two things that Gradio does, and has no switch for."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import gradio as gr
from fastapi import HTTPException
from gradio import processing_utils, route_utils

from mplug_docowl.errors import DocOwlError
from worker.http.error_replies import STATUS, from_spooling


def _refuse_download(*_args: object, **_kwargs: object) -> NoReturn:
    raise gr.Error("This server does not fetch URLs.", print_exception=False)


class _TidyParser(route_utils.GradioMultiPartParser):
    async def parse(self) -> Any:
        try:
            return await super().parse()
        except BaseException as error:
            for file in self._files_to_close_on_error:
                Path(file.name).unlink(missing_ok=True)
                with suppress(OSError):
                    file.close()
            cause = from_spooling(error) if isinstance(error, OSError) else error
            if isinstance(cause, DocOwlError):
                raise HTTPException(STATUS[cause.code], cause.message) from None
            raise


def patch_gradio() -> None:
    # It fetches any public URL that is given in place of a file.
    processing_utils.async_ssrf_protected_download = _refuse_download
    processing_utils.ssrf_protected_download = _refuse_download
    # It keeps the part of an upload that arrived before a failure.
    route_utils.GradioMultiPartParser = _TidyParser  # type: ignore[misc]
