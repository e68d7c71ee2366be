"""The settings that an engine is started with. This module needs neither torch nor pydantic."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class EngineOptions:
    """The fields that are also settings are described in `mplug_docowl.options`."""

    model: str
    cache_dir: Path
    revision: str | None = None
    backend: str = "auto"
    attention: str = "auto"
    device: str = "auto"
    dtype: str = "auto"
    exact: bool = False
    load_8bit: bool | None = None
    grid: str | None = None
    global_tile: bool | None = None
    skip_paper: bool = True
    speculate: bool = True
    max_batch: int = 8
    memory_cache_mb: int | None = None
    disk_cache_mb: int = 4096
    max_bytes: int | None = None  # this engine's share of the operator's memory limit
