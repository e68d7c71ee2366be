"""The results of `docowl extract`, which several runs may write at once.

Format version 1: each line is `{"version": 1, "file", "key", ...}`, where `key` is a hash of the
file's content, the schema and the settings. A line may have a `path`, and then that tells its file
from others of the same name. Of several lines for one file, the last counts.
"""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock

from mplug_docowl.errors import DocOwlError
from mplug_docowl.storage import atomic_write, sync

Record = dict[str, Any]

_OWN_SUFFIXES, _REPORT_SUFFIXES = (".jsonl", ".ndjson"), (".csv", ".xlsx")
_START = b'{"version": 1, '
_LOCK_TIMEOUT_S = 600


class Journal:
    """It is the output itself for JSON Lines, and `OUTPUT.jsonl` beside a CSV or a workbook."""

    def __init__(self, output: Path) -> None:
        if output.suffix.lower() not in _OWN_SUFFIXES + _REPORT_SUFFIXES:
            raise DocOwlError("invalid_request", "--output must end in .jsonl, .csv or .xlsx")
        self._report = output if output.suffix.lower() in _REPORT_SUFFIXES else None
        self.path = output.with_name(f"{output.name}.jsonl") if self._report else output
        if output.exists() and not self.path.exists():
            raise DocOwlError("invalid_request", f"{output} exists, and has no journal to resume")
        self._lock = FileLock(self.path.with_name(f".{self.path.name}.lock"), _LOCK_TIMEOUT_S)

    def resume(
        self, files: dict[str, Path], key_of: Callable[[Path], str | None]
    ) -> dict[str, Record]:
        """The earlier records, by path. Those whose file has moved to `files` follow it."""
        with self._lock:
            records = self._read()
            _claim(records, files, key_of)
            self._write(records)
        return {record["path"]: record for record in records if "path" in record}

    def append(self, record: Record) -> None:
        with self._lock, self.path.open("a+b") as file:
            if file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n":
                self._write([*self._read(), record])  # another run was killed in mid-line
            else:
                file.write(_line(record))
                sync(file)

    def finish(self, render: Callable[[Path, list[Record]], bytes]) -> None:
        """Leaves one line for each file, and writes the report, with every run's rows."""
        with self._lock:
            records, names = self._read(), set()
            for record in sorted(records, key=lambda record: "path" in record):
                if record["file"] in names:
                    record["file"] = record["path"]
                names.add(record["file"])
            self._write(records)
            if self._report:
                with atomic_write(self._report) as file:
                    file.write(render(self._report, records))

    def _read(self) -> list[Record]:
        """Drops a line that an interruption cut short, and refuses a file that is not a journal."""
        *lines, unfinished = (self.path.read_bytes() if self.path.exists() else b"").split(b"\n")
        start = unfinished.rstrip(b"\0")[: len(_START)]  # a power cut may leave zeros
        if not all(line.startswith(_START) for line in lines) or not _START.startswith(start):
            message = f"{self.path} exists, and is not from `docowl extract`"
            raise DocOwlError("invalid_request", message)
        return list({x.get("path", x["file"]): x for x in map(json.loads, lines)}.values())

    def _write(self, records: Iterable[Record]) -> None:
        with atomic_write(self.path) as file:
            file.writelines(map(_line, records))


def _claim(
    records: list[Record], files: dict[str, Path], key_of: Callable[[Path], str | None]
) -> None:
    """Gives a path to each record that has none, or a dead one, and is plainly of one of `files`.

    A name proves nothing, so the key must hold too. But if it does for most records without a
    path, they are all of this folder, and the others' files have changed.
    """
    taken = {record.get("path") for record in records}
    free = {name: path for name, path in files.items() if str(path) not in taken}
    candidates = []
    for record in records:
        if not os.path.exists(record.get("path", "")):
            parts = Path(record.get("path") or record["file"]).parts
            endings = ["/".join(parts[i:]) for i in range(len(parts) if "path" in record else 1)]
            if name := next(filter(free.__contains__, endings), None):
                candidates.append((record, name, record.get("key") == key_of(free[name])))
    verdicts = [holds for record, _, holds in candidates if "path" not in record]
    is_this_folder = 2 * sum(verdicts) > len(verdicts)
    for record, name, holds in candidates:
        if name in free and (holds or (is_this_folder and "path" not in record)):
            record |= {"file": name, "path": str(free.pop(name))}


def _line(record: Record) -> bytes:
    return json.dumps(record).encode() + b"\n"
