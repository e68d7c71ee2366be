"""The ranges of a request's options. The boundary's types carry them, and each dialect's too."""

from typing import Annotated, Any, TypeVar

from annotated_types import Ge, Gt, Le, MaxLen

T = TypeVar("T")

MAX_STOP_STRINGS = 16


class _FailFast:
    """Stops at the first wrong item, as pydantic's own does. An engine must not import that."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | {"fail_fast": True}


Many = Annotated[tuple[T, ...], _FailFast()]
Temperature = Annotated[float, Ge(0), Le(2)]
TopP = Annotated[float, Ge(0), Le(1)]
Penalty = Annotated[float, Ge(-2), Le(2)]
RepetitionPenalty = Annotated[float, Ge(0.01), Le(100)]
Seed = Annotated[int, Ge(-(2**63)), Le(2**64 - 1)]
TokenCount = Annotated[int, Ge(1), Le(2**31)]
Natural = Annotated[int, Ge(0), Le(2**31)]
TopLogprobs = Annotated[int, Ge(0), Le(20)]
StopString = Annotated[str, MaxLen(256)]
StopTokenIds = Annotated[tuple[int, ...], MaxLen(64)]
Pages = Annotated[str, MaxLen(10_000)]
Locale = Annotated[str, MaxLen(35)]
Timeout = Annotated[float, Gt(0), Le(1e6)]
