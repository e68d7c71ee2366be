"""Field types that several dialects share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from worker.settings import Settings

Temperature = Annotated[float, Field(ge=0, le=2)]
TopP = Annotated[float, Field(ge=0, le=1)]
Penalty = Annotated[float, Field(ge=-2, le=2)]
RepetitionPenalty = Annotated[float, Field(ge=0.01, le=100)]
Seed = Annotated[int, Field(ge=-(2**63), lt=2**64)]
TokenCount = Annotated[int, Field(ge=1, le=2**31)]
TopK = Annotated[int, Field(ge=-1, le=2**31)]
_StopString = Annotated[str, Field(max_length=256)]
Stop = _StopString | Annotated[list[_StopString], Field(max_length=16)]


class Body(BaseModel):
    """An unknown option is refused, never ignored. Null means that an option is not set."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, given: Any) -> Any:
        is_object = isinstance(given, dict)
        return {k: v for k, v in given.items() if v is not None} if is_object else given


def stop_strings(stop: str | list[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, stop if isinstance(stop, list) else [stop]))


def seeded(seed: int | None, settings: Settings) -> dict[str, Any]:
    seed = settings.seed if seed is None else seed
    return {} if seed is None else {"seed": seed}
