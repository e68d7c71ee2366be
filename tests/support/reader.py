"""Runs the public API on real files and processes, with a vision model that knows nothing."""

from hashlib import sha256
from unittest.mock import patch

from mplug_docowl import DocumentQA
from tests.support.scripted import ScriptedModel


class Reader(DocumentQA):
    """A reader takes a file's content for its path, and a schema's properties as keywords."""

    def __init__(self, folder, script=None):
        self.model, self._folder = ScriptedModel(script or {"in JSON": "[]", "": "N/A"}), folder
        with patch("mplug_docowl.tasks.session.create_model", return_value=self.model):
            super().__init__("scripted", disk_cache_mb=0)

    def ask(self, content, question, **options):
        return super().ask(self._saved(content), question, **options)

    def extract(self, content, **properties):
        return super().extract(self._saved(content), {"type": "object", "properties": properties})

    def parse(self, content):
        return super().parse(self._saved(content))

    def _saved(self, content):
        (path := self._folder / sha256(content).hexdigest()).write_bytes(content)
        return path
