"""Finds a model's folder, downloading it when it is not on disk."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from mplug_docowl.errors import DocOwlError, describe

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_WEIGHT_PATTERNS = ("model*.safetensors", "pytorch_model*.bin")
_SIDE_PATTERNS = ["*.json", "*.jinja", "*.txt", "*.model"]  # never a checkpoint's code


def weight_files(folder: Path) -> list[Path]:
    """The files that should hold the weights; none if the folder names none."""
    for name in _WEIGHT_FILES:
        if (folder / name).exists():
            return [folder / name]
        if (index := folder / f"{name}.index.json").exists():
            shards = set(json.loads(index.read_bytes())["weight_map"].values())
            return [folder / Path(shard).name for shard in sorted(shards)]
    return []


def _has_weights(folder: Path) -> bool:
    files = weight_files(folder)
    return bool(files) and all(file.exists() for file in files)


def find_model(name: str, on_progress: Callable[[int, int], None]) -> Path:
    """A model that is already cached is used without asking the hub."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise DocOwlError("model_load_failed", f"there is no model folder at {name}")

    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # not a hub name, which the download explains
        config = try_to_load_from_cache(name, "config.json")
        if isinstance(config, str) and _has_weights(Path(config).parent):
            return Path(config).parent
    return download_model(name, on_progress)


def download_model(name: str, on_progress: Callable[[int, int], None]) -> Path:
    from huggingface_hub import snapshot_download
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kwargs.pop("name", None)
            super().__init__(*args, **kwargs | {"disable": False, "mininterval": 0.5})

        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.unit == "B":
                on_progress(int(self.n), int(self.total or 0))

        def close(self) -> None:
            self.disable = True

    # Weights come last, so a folder that has them is complete.
    try:
        for patterns in (_SIDE_PATTERNS, *_WEIGHT_PATTERNS):
            folder = Path(snapshot_download(name, allow_patterns=patterns, tqdm_class=Reporter))
            if _has_weights(folder):
                return folder
    except Exception as error:
        raise DocOwlError(
            "model_load_failed",
            f"{name} is not a folder, is not fully cached, and could not be downloaded "
            f"({describe(error)}). Check the name, the network and the free disk space; "
            "files that did arrive are kept.",
        ) from error
    raise DocOwlError(
        "model_load_failed", f"the weights of {name} are not cached, and the hub did not give them"
    )
