"""`docowl extract`.

Every result is first appended to a journal: the output itself for JSON Lines, and `NAME.csv.jsonl`
beside a CSV. A line is `{"version": 1, "file", "key", ...}`, where `key` is a hash of the file's
content, the schema and the settings. A second run skips the files whose lines still hold.
"""

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field
from pydantic_settings import CliPositionalArg
from tqdm import tqdm

from controller.commands.ask import DocumentCommand, printable
from mplug_docowl.answers.fields import fields_of
from mplug_docowl.answers.service import check_schema
from mplug_docowl.api import DocumentQA
from mplug_docowl.errors import DocOwlError
from mplug_docowl.schemas import parse_schema
from mplug_docowl.session import local_file
from mplug_docowl.storage import atomic_write, digest
from mplug_docowl.tables import column_name, to_csv, value_at

Record = dict[str, Any]

_START = b'{"version": 1, '
# No other file would do better.
_FAULTS_OF_THE_MODEL = ("model_load_failed", "insufficient_memory", "model_server_failed")
_CLUTTER = ("thumbs.db", "desktop.ini")


class Extract(DocumentCommand):
    """Fills a JSON schema from a file, or from each file in a folder. Run it again to resume."""

    shortcuts: ClassVar[dict[str, str]] = {"output": "o"}

    source: CliPositionalArg[Path]
    schema_file: Path = Field(alias="schema")
    """A JSON schema of an object."""
    output: Path | None = None
    """A .jsonl or .csv file. By default JSON Lines go to standard output, with no resuming."""

    def run(self) -> int:
        schema = parse_schema(self.schema_file.read_bytes())
        check_schema("extract", schema, self)
        journal = self._journal()
        files, records = self._files(journal), _read(journal) if journal else {}
        try:
            with (
                tqdm(total=len(files), unit="file", disable=False) as bar,
                self.open_model(bar) as qa,
            ):
                for name, path in files.items():
                    if (
                        record := self._extract(qa, schema, name, path, records.get(name))
                    ) is not None:
                        records[name] = record
                        _append(journal, record)
                        if "error" in record:
                            bar.write(printable(record["error"]["message"]), file=sys.stderr)
                    bar.update()
        finally:
            if journal and self.output:
                _replace(journal, b"".join(map(_line, records.values())))
                if self.output != journal:
                    pointers = [field.pointer for field in fields_of(schema, self.max_fields)]
                    _replace(self.output, _as_csv(records.values(), pointers))
        return int(any("error" in records[name] for name in files))

    def _journal(self) -> Path | None:
        if self.output is None or self.output.suffix.lower() in (".jsonl", ".ndjson"):
            return self.output
        if self.output.suffix.lower() != ".csv":
            raise DocOwlError("invalid_request", "--output must end in .jsonl or .csv")
        journal = self.output.with_name(f"{self.output.name}.jsonl")
        if self.output.exists() and not journal.exists():
            raise DocOwlError(
                "invalid_request", f"{self.output} exists, and has no journal to resume"
            )
        return journal

    def _files(self, journal: Path | None) -> dict[str, Path]:
        if not self.source.is_dir():
            return {self.source.name: Path(local_file(self.source).id)}
        own = {path.resolve() for path in (journal, self.output, self.schema_file) if path}
        names = sorted(p.relative_to(self.source) for p in self.source.rglob("*") if p.is_file())
        files = {
            name.as_posix(): self.source / name
            for name in names
            if not any(part.startswith(".") or part.lower() in _CLUTTER for part in name.parts)
            and (self.source / name).resolve() not in own
        }
        if not files:
            raise DocOwlError("file_not_found", f"there are no files in {self.source}")
        return files

    def _keyed_settings(self) -> tuple[object, ...]:
        """A newer setting counts only when it is given, so that older journals' keys still hold."""
        newer = filter(None, [self.model_url])
        return self.model, self.exact, self.ocr, self.pages, self.detail, *newer

    def _extract(
        self, qa: DocumentQA, schema: dict[str, Any], name: str, path: Path, earlier: Record | None
    ) -> Record | None:
        """None if the earlier record still holds."""
        record: Record = {"version": 1, "file": name}
        try:
            record["key"] = digest(local_file(path).sha256, schema, self._keyed_settings())
            if earlier and earlier.get("key") == record["key"] and "error" not in earlier:
                return None
            return record | asdict(qa.extract(path, schema, pages=self.pages, detail=self.detail))
        except DocOwlError as error:
            if error.code in _FAULTS_OF_THE_MODEL:
                raise
            return record | {"error": {"code": error.code, "message": error.message}}


def _line(record: Record) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _read(journal: Path) -> dict[str, Record]:
    """Drops a line that an interruption cut short, and refuses a file that is not a journal."""
    *lines, unfinished = (journal.read_bytes() if journal.exists() else b"").split(b"\n")
    if not all(line.startswith(_START) for line in lines) or not _START.startswith(
        unfinished[: len(_START)]
    ):
        raise DocOwlError("invalid_request", f"{journal} exists, and is not from `docowl extract`")
    _replace(journal, b"".join(line + b"\n" for line in lines))
    return {record["file"]: record for record in map(json.loads, lines)}


def _append(journal: Path | None, record: Record) -> None:
    if journal is None:
        tqdm.write(json.dumps(record))
        return
    with journal.open("ab") as file:
        file.write(_line(record))


def _replace(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def _as_csv(records: Iterable[Record], pointers: list[str]) -> bytes:
    columns = [column_name(p) + suffix for p in pointers for suffix in ("", " confidence", " page")]
    rows: list[list[Any]] = [["file", *columns, "error"]]
    for record in records:
        row = [record["file"]]
        for pointer in pointers:
            if support := record.get("fields", {}).get(pointer):
                page = next((place["page"] for place in support["evidence"]), None)
                row += [value_at(record["data"], pointer), support["confidence"], page]
            else:
                row += [None] * 3
        rows.append([*row, record.get("error", {}).get("message")])
    return to_csv(rows)
