"""Files that callers have sent. Several servers may share the folder.

Format version 1: `v1/ID.bin` is the content, and `v1/ID.json` its `Upload` record. A file that
came inside a request is `v1/inline-SHA256.bin`, has no record, and goes once it lies unused.
"""

import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel, ValidationError

from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Detail, FileRef
from mplug_docowl.storage import atomic_write, remove_abandoned
from worker.settings import Settings

_ID = re.compile(r"file-[0-9a-f]{32}|inline-[0-9a-f]{64}")


class Upload(BaseModel):
    version: Literal[1] = 1
    id: str
    sha256: str
    filename: str
    purpose: str
    bytes: int
    created_at: float
    expires_at: float

    def ref(self, detail: Detail = "auto") -> FileRef:
        return FileRef(self.id, self.sha256, self.filename, detail)


def _missing(file_id: str) -> DocOwlError:
    return DocOwlError("file_not_found", f"there is no file {file_id[:80]!r}; it may have expired")


def _printable(name: str) -> str:
    return "".join(char for char in name[-200:] if char.isprintable()) or "file"


class Uploads:
    def __init__(self, settings: Settings) -> None:
        self._folder = (settings.upload_dir or settings.cache_dir / "uploads").absolute() / "v1"
        self._settings = settings
        self._num_bytes = 0  # as of the last sweep, and what this process has added since

    def add(self, content: IO[bytes], filename: str, purpose: str, ttl_s: float | None) -> Upload:
        now, file_id = time.time(), f"file-{secrets.token_hex(16)}"
        upload = Upload(
            id=file_id,
            sha256=_hash(content),
            filename=_printable(filename),
            purpose=purpose,
            bytes=content.tell(),
            created_at=now,
            expires_at=now + (ttl_s or self._settings.upload_ttl),
        )
        self._write(file_id, content)
        with self._storing(), atomic_write(self._path(file_id, ".json")) as file:
            file.write(upload.model_dump_json().encode())
        return upload

    def add_inline(self, content: IO[bytes], filename: str, detail: Detail = "auto") -> FileRef:
        sha256 = _hash(content)
        file_id = f"inline-{sha256}"
        if not self._renew(self._path(file_id)):
            self._write(file_id, content)
        return FileRef(file_id, sha256, _printable(filename), detail)

    def get(self, file_id: str) -> Upload:
        with suppress(OSError, ValidationError):
            upload = Upload.model_validate_json(self._path(file_id, ".json").read_bytes())
            if upload.expires_at > time.time():
                return upload
        raise _missing(file_id)

    def all(self) -> list[Upload]:
        uploads = []
        for path in self._folder.glob("file-*.json"):
            with suppress(DocOwlError):
                uploads.append(self.get(path.stem))
        return sorted(uploads, key=lambda upload: upload.created_at)

    def locate(self, file: FileRef) -> Path:
        """The content, under its own id or as a copy that a controller sent."""
        with suppress(DocOwlError):
            if self.get(file.id).sha256 == file.sha256:
                return self._path(file.id)
        if self._renew(copy := self._path(f"inline-{file.sha256}")):
            return copy
        raise _missing(file.id)

    def delete(self, file_id: str) -> None:
        with self._storing():
            for suffix in (".json", ".bin"):
                self._path(file_id, suffix).unlink(missing_ok=True)

    def sweep(self) -> None:
        """Deletes what has expired, and measures the rest."""
        remove_abandoned(self._folder)
        num_bytes, now = 0, time.time()
        for path in self._folder.glob("*.bin"):
            with suppress(OSError, DocOwlError, ValidationError):
                stat, record = path.stat(), path.with_suffix(".json")
                expires_at = stat.st_mtime + self._settings.request_timeout
                if record.exists():
                    expires_at = Upload.model_validate_json(record.read_bytes()).expires_at
                if expires_at > now:
                    num_bytes += stat.st_size
                else:
                    self.delete(path.stem)
        self._num_bytes = num_bytes

    def _path(self, file_id: str, suffix: str = ".bin") -> Path:
        if not _ID.fullmatch(file_id):
            raise _missing(file_id)
        return self._folder / (file_id + suffix)

    def _renew(self, path: Path) -> bool:
        with suppress(OSError):
            os.utime(path)
        return os.path.exists(path)

    def _write(self, file_id: str, content: IO[bytes]) -> None:
        size, limit_mb = content.tell(), self._settings.max_uploads_mb
        if self._num_bytes + size > limit_mb << 20:
            self.sweep()
        if self._num_bytes + size > limit_mb << 20:
            message = f"uploads would take over {limit_mb} MB (--max-uploads-mb); delete some"
            raise DocOwlError("storage_failed", message)
        content.seek(0)
        with self._storing(), atomic_write(self._path(file_id)) as file:
            shutil.copyfileobj(content, file)
        self._num_bytes += size

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot write in {self._folder}: {error.strerror}; see --upload-dir"
            raise DocOwlError("storage_failed", message) from None


def _hash(content: IO[bytes]) -> str:
    """Leaves the file at its end."""
    content.seek(0)
    checksum = hashlib.sha256()
    while chunk := content.read(1 << 20):
        checksum.update(chunk)
    return checksum.hexdigest()
