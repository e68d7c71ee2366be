"""A caller's schema can make any work on it endless, so that work is done in a child process."""

import signal
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from mplug_docowl.errors import DocOwlError
from mplug_docowl.system.sandbox import Role, Sandbox

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_LIMIT_S = 5  # of processor time, so that a busy machine refuses no good schema


class SchemaChecker:
    def __init__(self, timeout_s: float) -> None:
        self._sandbox = Sandbox(Role("schema", "invalid_schema"), 2, timeout_s)

    async def run(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await self._sandbox.call(_limited, function, arguments)

    async def rest(self) -> None:
        await self._sandbox.rest()


def _limited(function: Callable[..., T], arguments: tuple[object, ...]) -> T:
    def give_up(*_: object) -> None:
        message = f"checking against the schema took over {_LIMIT_S} s; simplify it or its patterns"
        raise DocOwlError("invalid_schema", message)

    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, _LIMIT_S, 1)  # again, should a library swallow it
    try:
        return function(*arguments)
    except RecursionError:
        raise DocOwlError(
            "invalid_schema", "the schema contains itself, in a loop of $ref"
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
