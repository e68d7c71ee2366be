"""A collection's files and the text of their pages, in one SQLite file.

Format version 1, in `user_version`: `files` has a row for each file. `pages` is an FTS5 table whose
rowid is a file's number and then its page's, where page 0 is the file's name.
"""

import json
import os
import re
import sqlite3
import threading
import time
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from mplug_docowl.documents.lexicon import UNSPACED
from mplug_docowl.errors import DocOwlError
from mplug_docowl.protocol import Detail, FileRef

Status = Literal["in_progress", "completed", "cancelled", "failed"]

VERSION = 1
_PAGES = 1 << 24  # more than a file can have
_BUSY_S = 120
_BREAK = "\u200b"  # makes a word of each Chinese or Japanese character
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS files (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    sha256 TEXT NOT NULL,
    name TEXT NOT NULL,
    attributes TEXT NOT NULL,
    batch TEXT NOT NULL,
    created_at REAL NOT NULL,
    status TEXT NOT NULL DEFAULT 'in_progress',
    error_code TEXT NOT NULL DEFAULT '',
    error TEXT NOT NULL DEFAULT '',
    num_pages INTEGER NOT NULL DEFAULT 0,
    num_bytes INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS files_by_status ON files (status);
CREATE VIRTUAL TABLE IF NOT EXISTS pages
    USING fts5 (text, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TABLE IF NOT EXISTS unscrubbed (number INTEGER);
PRAGMA user_version = {VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class Entry:
    id: str
    sha256: str
    name: str
    attributes: dict[str, Any] = field(default_factory=dict)
    batch: str = ""
    created_at: float = field(default_factory=time.time)
    number: int = 0  # given when it is added, and never used again
    status: Status = "in_progress"
    error_code: str = ""
    error: str = ""
    num_pages: int = 0
    num_bytes: int = 0  # of its text

    def ref(self, detail: Detail = "auto") -> FileRef:
        return FileRef(self.id, self.sha256, self.name, detail)


@dataclass(frozen=True)
class Presence:
    """Where a file has some words."""

    num_pages: int
    first_page: int  # 0 if its name has them


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _indexable(text))


def near(words: Sequence[str], distance: int = 0) -> str:
    """A query for these words, in any order, with no more than so many others among them."""
    quoted = " ".join(f'"{word}"' for word in words)
    return f"NEAR({quoted}, {distance + len(words) - 2})" if len(words) > 1 else quoted


def _indexable(text: str) -> str:
    plain = _unicode(unicodedata.normalize("NFKC", text)).replace("\0", "")
    return UNSPACED.sub(rf"{_BREAK}\g<0>{_BREAK}", plain)


def _unicode(text: str) -> str:
    return text.encode(errors="replace").decode()


def _key(file_id: str) -> str | bytes:
    """A path need not be Unicode."""
    return file_id if _unicode(file_id) == file_id else os.fsencode(file_id)


class Index:
    """Its methods block, and each is one transaction. Threads and processes may share the file.

    It keeps a rollback journal, since a write-ahead log does not work on a shared folder.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        with self._failing():
            self._db = sqlite3.connect(path or ":memory:", _BUSY_S, check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            self._db.execute("PRAGMA secure_delete = ON")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if not version:
                self._db.execute("PRAGMA auto_vacuum = FULL")
                self._db.executescript(_SCHEMA)
        if version > VERSION:
            self._db.close()
            raise DocOwlError("storage_failed", f"{path} was written by a newer release")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._db.close()

    def add(self, entries: Iterable[Entry]) -> None:
        """One that is there already is read again only if it has changed or has no text yet."""
        with self._transaction() as db:
            for entry in entries:
                key, name = _key(entry.id), _unicode(entry.name)
                attributes = json.dumps(entry.attributes)
                is_kept = db.execute(
                    "UPDATE files SET attributes = ?, batch = ?"
                    " WHERE id = ? AND sha256 = ? AND status IN ('completed', 'in_progress')",
                    (attributes, entry.batch, key, entry.sha256),
                ).rowcount
                if not is_kept:
                    self._remove(entry.id)
                    db.execute(
                        "INSERT INTO files (id, sha256, name, attributes, batch, created_at)"
                        " VALUES (?, ?, ?, ?, ?, ?)",
                        (key, entry.sha256, name, attributes, entry.batch, time.time()),
                    )

    def remove(self, ids: Iterable[str]) -> None:
        """Their words stay in the file, out of any query's reach, until `scrub`."""
        with self._transaction():
            for file_id in ids:
                self._remove(file_id)

    def scrub(self) -> None:
        """FTS5 drops a deleted row's words only when it merges."""
        if self._rows("SELECT 1 FROM unscrubbed LIMIT 1"):
            with self._transaction() as db:
                db.execute("INSERT INTO pages (pages) VALUES ('optimize')")
                db.execute("DELETE FROM unscrubbed")

    def complete(self, entry: Entry, texts: Sequence[str]) -> None:
        """Nothing happens if it was meanwhile removed, cancelled or done by another process."""
        rows = list(enumerate(map(_indexable, [entry.name, *texts]), entry.number * _PAGES))
        with self._transaction() as db:
            if db.execute(
                "UPDATE files SET status = 'completed', num_pages = ?, num_bytes = ?"
                " WHERE number = ? AND status = 'in_progress'",
                (len(texts), sum(len(text.encode()) for _, text in rows), entry.number),
            ).rowcount:
                db.executemany("INSERT INTO pages (rowid, text) VALUES (?, ?)", rows)

    def fail(self, entry: Entry, error: DocOwlError) -> None:
        self._rows(
            "UPDATE files SET status = 'failed', error_code = ?, error = ?"
            " WHERE number = ? AND status = 'in_progress'",
            error.code,
            _unicode(error.message),
            entry.number,
        )

    def cancel(self, batch: str) -> None:
        query = "UPDATE files SET status = 'cancelled' WHERE batch = ? AND status = 'in_progress'"
        self._rows(query, batch)

    def set_attributes(self, file_id: str, attributes: dict[str, Any]) -> None:
        self._rows("UPDATE files SET attributes = ? WHERE id = ?", json.dumps(attributes), file_id)

    def entries(self, **equal: str | int) -> list[Entry]:
        """Those whose fields have these values, the oldest first."""
        tests = "".join(f" AND {name} = ?" for name in equal)
        rows = self._rows(f"SELECT * FROM files WHERE 1{tests} ORDER BY number", *equal.values())
        return list(map(_entry, rows))

    def tally(self) -> tuple[Counter[str], int]:
        """How many files have each status, and the bytes of their text."""
        rows = self._rows("SELECT status, count(*), sum(num_bytes) FROM files GROUP BY status")
        return Counter({row[0]: row[1] for row in rows}), sum(row[2] for row in rows)

    def lengths(self) -> dict[int, int]:
        """The bytes of text in each file that has been read, by its number."""
        rows = self._rows("SELECT number, num_bytes FROM files WHERE status = 'completed'")
        return {row[0]: row[1] for row in rows}

    def presence(self, query: str) -> dict[int, Presence]:
        rows = self._rows(
            f"SELECT rowid / {_PAGES}, count(*), min(rowid % {_PAGES}) FROM pages"
            " WHERE pages MATCH ? GROUP BY 1",
            query,
        )
        return {number: Presence(count, first) for number, count, first in rows}

    def best_pages(self, query: str, number: int, limit: int) -> list[tuple[int, float, str]]:
        """Of one file: each page's number, its BM25 score and its text."""
        rows = self._rows(
            f"SELECT rowid % {_PAGES}, -rank, text FROM pages"
            " WHERE pages MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rank LIMIT ?",
            query,
            *_rowids(number, 1),
            limit,
        )
        return [(page, score, text.replace(_BREAK, "")) for page, score, text in rows]

    def texts(self, number: int, limit: int = _PAGES) -> list[str]:
        query = "SELECT text FROM pages WHERE rowid BETWEEN ? AND ? ORDER BY rowid LIMIT ?"
        return [row[0].replace(_BREAK, "") for row in self._rows(query, *_rowids(number, 1), limit)]

    def _remove(self, file_id: str) -> None:
        db = self._db
        for (number,) in db.execute(
            "SELECT number FROM files WHERE id = ?", [_key(file_id)]
        ).fetchall():
            db.execute("DELETE FROM files WHERE number = ?", [number])
            if db.execute(
                "DELETE FROM pages WHERE rowid BETWEEN ? AND ?", _rowids(number)
            ).rowcount:
                db.execute("INSERT INTO unscrubbed VALUES (?)", [number])

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._lock, self._failing(), self._db:
            return self._db.execute(query, values).fetchall()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._failing(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise DocOwlError("storage_failed", f"the index {self._path}: {error}") from None


def _entry(row: sqlite3.Row) -> Entry:
    decoded: dict[str, Any] = {
        "id": os.fsdecode(row["id"]),
        "attributes": json.loads(row["attributes"]),
    }
    return Entry(**dict(row) | decoded)


def _rowids(number: int, first_page: int = 0) -> tuple[int, int]:
    return number * _PAGES + first_page, (number + 1) * _PAGES - 1
