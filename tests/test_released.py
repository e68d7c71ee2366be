"""Programs written against a release keep working, and what it stored still opens.

Each folder of `released/` was written by the commit that it is named after, and never changes.
"""

import json
import shutil

import pytest

from benchmarks.servers import ROOT
from tests.helpers import QUICK, docowl
from tests.surface import surface

RELEASES = sorted((ROOT / "tests/released").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_routes_replies_flags_variables_and_python_names(tiny, tmp_path):
    released = {x for folder in RELEASES for x in (folder / "surface.txt").read_text().splitlines()}
    assert len(released) > 1000
    assert sorted(released - surface(tiny, tmp_path)) == []


@each_release
def test_its_uploads_open_whole(release, start, tiny, tmp_path):
    folder = shutil.copytree(release / "uploads", tmp_path / "uploads")
    server = start("serve", *QUICK, "--model", tiny, "--upload-dir", folder)
    (expected,) = json.loads((release / "uploads.json").read_text())["data"]
    (listed,) = server.http.get("/v1/files").json()["data"]
    assert listed.items() >= expected.items()
    content = (release / "documents/a.pdf").read_bytes()
    assert server.openai.files.content(listed["id"]).content == content
    form = {"file_id": listed["id"], "question": "12.50", "task": "find"}
    assert server.http.post("/v1/ask", data=form).json()["answer"] == "Total 12.50"


@each_release
def test_its_extraction_resumes_with_every_row(release, tmp_path):
    """Its model is not here to load, so the rows can only come from the journal."""
    folder = shutil.copytree(release, tmp_path / "copy")
    (folder / "out.csv").unlink()
    flags = ("--schema", folder / "schema.json", "-o", folder / "out.csv", "--model", "./model")
    result = docowl("extract", folder / "documents", *flags, "--cache-dir", tmp_path)
    assert result.returncode == 1, result.stderr  # for the empty file
    assert (folder / "out.csv").read_bytes() == (release / "out.csv").read_bytes()
    before, after = (
        [json.loads(line) for line in (each / "out.csv.jsonl").read_text().splitlines()]
        for each in (release, folder)
    )
    assert all(new.items() >= old.items() for old, new in zip(before, after, strict=True))
