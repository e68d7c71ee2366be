"""Runs decoders in child processes, where a crash or a hang costs one call and nothing else."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, TypeVarTuple

from mplug_docowl.errors import DocOwlError, describe
from mplug_docowl.system import heap
from mplug_docowl.system.child import Child, ChildGone, Parent

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


class Sandbox:
    """Up to `size` children, started on demand and reused."""

    def __init__(self, size: int, timeout_s: float) -> None:
        self._places = asyncio.Semaphore(size)
        self._timeout_s = timeout_s
        self._idle: list[Child] = []

    async def call(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        async with self._places:
            with suppress(ChildGone):  # the file may not be to blame for a first death
                return await self._try(function, arguments)
            try:
                return await self._try(function, arguments)
            except ChildGone as how:
                message = f"it is damaged or too large for the memory here: its decoder {how}"
                raise DocOwlError("unreadable_file", message) from None

    async def rest(self) -> None:
        """Ends the idle children, to give their memory back."""
        while self._idle:
            await self._idle.pop().stop()

    async def _try(self, function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
        child = self._idle.pop() if self._idle else await Child.start(__name__)
        try:
            child.send((function, arguments))
            result: T | DocOwlError = await asyncio.wait_for(child.receive(), self._timeout_s)
        except BaseException as error:
            await child.stop()
            if isinstance(error, TimeoutError):
                message = f"decoding it took over {self._timeout_s:g} s (--decode-timeout)"
                raise DocOwlError("limit_exceeded", message) from None
            raise
        self._idle.append(child)
        if isinstance(result, DocOwlError):
            raise result
        return result


def _serve() -> None:
    parent = Parent()
    with suppress(OSError):  # if memory runs out, Linux should end this process first
        Path("/proc/self/oom_score_adj").write_text("1000")
    while call := parent.receive():
        function, arguments = call
        try:
            parent.send(function(*arguments))
        except DocOwlError as error:
            parent.send(error)
        except FileNotFoundError:
            parent.send(DocOwlError("file_not_found", "the file has been deleted"))
        except MemoryError:
            parent.send(DocOwlError("limit_exceeded", "it is too large for the memory here"))
        except Exception as error:
            parent.send(DocOwlError("unreadable_file", describe(error)))
        del call, arguments
        heap.trim()


if __name__ == "__main__":
    _serve()
