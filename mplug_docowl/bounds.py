"""The ranges of a request's options. The boundary's types carry them, and each dialect's too."""

from typing import Annotated

from annotated_types import Ge, Gt, Le, MaxLen

MAX_STOP_STRINGS = 16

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
Timeout = Annotated[float, Gt(0), Le(1e6)]
