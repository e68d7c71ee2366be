"""Finds a model's folder, downloading it when it is not on disk."""

import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from mplug_docowl.errors import DocOwlError, describe

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_WEIGHT_PATTERNS = ("model*.safetensors", "pytorch_model*.bin")
# These patterns never match a checkpoint's code.
_SIDE_PATTERNS = ["*.json", "*.jinja", "*.txt", "*.model"]
# Of each kind of file, a model is loaded with the first that it has.
_TOKENIZERS = ("tokenizer.json", "tokenizer.model", "vocab.json", "vocab.txt", "spiece.model")
_PROCESSORS = ("preprocessor_config.json", "processor_config.json")
_SETTINGS: list[tuple[str, ...]] = [
    ("tokenizer_config.json",),
    ("generation_config.json",),
    ("chat_template.jinja", "chat_template.json"),
]
# The published figures were measured with these revisions.
_PINS = {
    "HuggingFaceTB/SmolVLM-500M-Instruct": "753c1752602b5e739af7a7fa6947a635051897a3",
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1": "1427fd652930e4ba29e8149678df786c240d8825",
    "ibm-granite/granite-embedding-107m-multilingual": "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    "deepset/roberta-base-squad2": "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4",
}

log = logging.getLogger(__name__)


def weight_files(folder: Path) -> list[Path]:
    """Returns the files that should hold the weights, or none if the folder names none."""
    for name in _WEIGHT_FILES:
        if (folder / name).exists():
            return [folder / name]
        if (index := folder / f"{name}.index.json").exists():
            shards = set(json.loads(index.read_bytes())["weight_map"].values())
            return [folder / Path(shard).name for shard in sorted(shards)]
    return []


def _is_complete(snapshot: Path) -> bool:
    """Returns whether a snapshot has its weights and all that is loaded with them.

    Another program may have fetched only some files, and the weights need not have come last.
    """
    try:
        weights, others = weight_files(snapshot), map(snapshot.joinpath, _required_files(snapshot))
        return bool(weights) and all(file.exists() for file in (*weights, *others))
    except (OSError, ValueError, LookupError):
        return False


def _required_files(snapshot: Path) -> set[str]:
    """Returns the files that the weights need, by the hub's list of the revision's files.

    An older client kept no list. The configuration then says which kinds of file there must be.
    """
    config = json.loads((snapshot / "config.json").read_bytes())
    listing = snapshot.parents[1] / "trees" / f"{snapshot.name}.json"
    if listing.exists():
        offered = set(json.loads(listing.read_bytes())["files"])
        kinds = [x for x in (_TOKENIZERS, _PROCESSORS, *_SETTINGS) if offered & set(x)]
    else:
        offered = {path.name for path in snapshot.iterdir() if path.exists()}
        general = snapshot / "processor_config.json"
        if general.exists() and "image_processor" not in json.loads(general.read_bytes()):
            offered.remove(general.name)
        has_pictures = "vision_config" in config
        kinds = [_TOKENIZERS[:2], _PROCESSORS, _SETTINGS[0]] if has_pictures else [_TOKENIZERS]
    needed = {next((name for name in kind if name in offered), kind[0]) for kind in kinds}
    return needed | ({"merges.txt"} if "vocab.json" in needed else set())


def _remove_partial_downloads(name: str) -> None:
    """Deletes what killed downloads left, which the hub's client can never resume.

    A download that is under way holds the lock that is named after its blob.
    """
    repository = _repository(name)
    for part in repository.glob("blobs/*.incomplete"):
        lock = repository.parent / ".locks" / repository.name / f"{part.name.split('.')[0]}.lock"
        with suppress(OSError), FileLock(lock, timeout=0):
            part.unlink()


def find_model(
    name: str,
    on_progress: Callable[[int, int], None],
    revision: str | None = None,
    on_fallback: Callable[[str], None] = log.warning,
) -> Path:
    """Returns a model's folder, and downloads the model if necessary.

    A cached model is used without asking the hub. Unless a `revision` is given, any complete
    snapshot is preferred to a download.
    """
    if (folder := Path(name).expanduser()).is_dir():
        if revision:
            raise DocOwlError("model_load_failed", f"{name} is a folder, so it has no --revision")
        return folder
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise DocOwlError("model_load_failed", f"there is no model folder at {name}")
    _remove_partial_downloads(name)
    if cached := _cached(name, revision or _default_revision(name)):
        return cached
    complete = list(filter(_is_complete, _repository(name).glob("snapshots/*")))
    if complete and not revision:
        last = max(complete, key=lambda folder: folder.stat().st_mtime)
        on_fallback(f"using revision {last.name[:7]} of {name}; `docowl pull` gets the usual one")
        return last
    return download_model(name, on_progress, revision)


def _default_revision(name: str) -> str:
    return _PINS.get(name, "main")


def _repository(name: str) -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")


def bytes_fetched(name: str) -> int:
    """Returns the bytes of a model that are on disk, including any process's running download."""
    total = 0
    for blob in _repository(name).glob("blobs/*"):
        with suppress(OSError):  # The blob has just been finished and renamed.
            total += blob.stat().st_blocks * 512
    return total


def _cached(name: str, revision: str) -> Path | None:
    with suppress(OSError):
        revision = (_repository(name) / "refs" / revision).read_text().strip()
    folder = _repository(name) / "snapshots" / revision
    return folder if _is_complete(folder) else None


def download_model(
    name: str, on_progress: Callable[[int, int], None], revision: str | None = None
) -> Path:
    """Downloads a model and returns its folder.

    The hub's client would point a branch's name at a commit before its files had arrived. So the
    commit is fetched by its hash, and the name is moved afterwards.
    """
    from huggingface_hub import model_info, snapshot_download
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

    revision, commit = revision or _default_revision(name), None
    _remove_partial_downloads(name)
    try:
        is_commit = re.fullmatch("[0-9a-f]{40}", revision)
        commit = revision if is_commit else str(model_info(name, revision=revision).sha)
        fetch = partial(snapshot_download, name, revision=commit, tqdm_class=Reporter)
        for patterns in (_SIDE_PATTERNS, *_WEIGHT_PATTERNS):
            if _is_complete(folder := Path(fetch(allow_patterns=patterns))):
                if not is_commit:
                    reference = _repository(name) / "refs" / revision
                    reference.parent.mkdir(parents=True, exist_ok=True)
                    reference.write_text(commit)
                return folder
    except Exception as error:
        if commit is None and (cached := _cached(name, revision)):
            log.warning("keeping the cached %s: the hub did not answer (%s)", name, describe(error))
            return cached
        raise DocOwlError(
            "model_load_failed",
            f"{name} is not a folder, is not fully cached, and could not be downloaded "
            f"({describe(error)}). Check the name, the network and the free disk space; "
            "files that did arrive are kept.",
        ) from error
    raise DocOwlError(
        "model_load_failed",
        f"the weights or the tokenizer of {name} are not cached, and the hub did not give them",
    )
