"""Collections of uploads, which OpenAI calls vector stores. Several servers may share the folder.

Format version 1: `stores-v1/ID/store.json` is a `Store`, `index.sqlite` its files and their text,
and each empty file in `held/` is named for an upload that must not expire. The folder's own time is
the store's last use.
"""

import os
import re
import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from mplug_docowl.collection.index import Entry, Index
from mplug_docowl.errors import DocOwlError
from mplug_docowl.storage import atomic_write, sync_folder
from worker.uploads import Upload, Uploads

_ID = re.compile(r"vs_[0-9a-f]{32}")
_DAY_S, _ABANDONED_AFTER_S = 86400, 600


class Store(BaseModel):
    version: Literal[1] = 1
    id: str = Field(default_factory=lambda: f"vs_{secrets.token_hex(16)}")
    name: str = ""
    description: str = ""
    metadata: dict[str, str] = {}
    created_at: float = Field(default_factory=time.time)
    idle_days: int | None = None  # after which it is deleted


class Stores:
    """Its methods block."""

    def __init__(self, uploads: Uploads) -> None:
        self._uploads = uploads
        self._folder = uploads.stores_folder

    def save(self, store: Store) -> None:
        with self._uploads.storing(), atomic_write(self.folder(store.id) / "store.json") as file:
            file.write(store.model_dump_json().encode())

    def get(self, store_id: str) -> Store:
        path = self.folder(store_id) / "store.json"
        try:
            store = Store.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            raise _missing(store_id) from None
        except (OSError, ValidationError):
            message = f"{path} is damaged, or was written by a newer release"
            raise DocOwlError("storage_failed", message) from None
        return store

    def all(self) -> list[Store]:
        """The oldest first."""
        stores = []
        for folder in self._folder.glob("vs_*"):
            with suppress(DocOwlError):
                stores.append(self.get(folder.name))
        return sorted(stores, key=lambda store: (store.created_at, store.id))

    def open(self, store_id: str) -> Index:
        return Index(self.folder(self.get(store_id).id) / "index.sqlite")

    def used_at(self, store: Store) -> float:
        with suppress(OSError):
            return self.folder(store.id).stat().st_mtime
        return store.created_at

    def expires_at(self, store: Store) -> float | None:
        return self.used_at(store) + store.idle_days * _DAY_S if store.idle_days else None

    def mark_used(self, store_id: str) -> None:
        with suppress(OSError):
            os.utime(self.folder(store_id))

    def delete(self, store_id: str) -> None:
        """It is gone once its record is. What a crash leaves of the rest is swept."""
        with self._uploads.storing():
            try:
                (self.folder(store_id) / "store.json").unlink()
            except FileNotFoundError:
                raise _missing(store_id) from None
        shutil.rmtree(self.folder(store_id), ignore_errors=True)

    def add(
        self, store_id: str, files: Sequence[tuple[Upload, dict[str, Any]]], batch: str = ""
    ) -> None:
        """Each upload with its attributes. They are held first, so a crash can lose none."""
        held = self.folder(store_id) / "held"
        with self.open(store_id) as index, self._uploads.storing():
            held.mkdir(exist_ok=True)
            for upload, _ in files:
                (held / upload.id).touch()
            sync_folder(held)
            index.add(Entry(x.id, x.sha256, x.filename, more, batch) for x, more in files)

    def remove(self, store_id: str, file_id: str) -> None:
        with self.open(store_id) as index, self._uploads.storing():
            index.remove([file_id])
            (self.folder(store_id) / "held" / file_id).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Deletes what has lain unused for too long."""
        for store in self.all():
            if (expires_at := self.expires_at(store)) and expires_at <= time.time():
                with suppress(DocOwlError):
                    self.delete(store.id)
        for folder in self._folder.glob("vs_*"):
            with suppress(OSError):
                is_old = time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_S
                if is_old and not (folder / "store.json").exists():
                    shutil.rmtree(folder)

    def folder(self, store_id: str) -> Path:
        if not _ID.fullmatch(store_id):
            raise _missing(store_id)
        return self._folder / store_id


def _missing(store_id: str) -> DocOwlError:
    return DocOwlError("not_found", f"there is no vector store {store_id[:80]!r}")
