"""`docowl pull` downloads models for offline use."""

import sys
from pathlib import Path

from pydantic_settings import CliPositionalArg
from tqdm import tqdm

from mplug_docowl.document.ocr import tesseract
from mplug_docowl.errors import DocOwlError
from mplug_docowl.system.hub import download_model
from worker.settings import ModelSettings


class PullCommand(ModelSettings):
    """Fetches models, or their newest revisions, into the Hugging Face cache, for offline use."""

    names: CliPositionalArg[list[str]] = []

    def run(self) -> None:
        # Tesseract's languages come from the system's packages, so they can only be checked.
        if problem := tesseract.problem(self.ocr_languages):
            raise DocOwlError("model_load_failed", f"--ocr-language: {problem}")
        if self.model_url and not self.names:
            print("there is nothing to fetch for --model: it is on its own server (--model-url)")
        else:
            for name in self.names or self.model:
                print(_fetch(name, self.revision))
        for name in () if self.names else self.text_models:
            try:
                print(name if Path(name).is_dir() else _fetch(name), file=sys.stderr)
            except DocOwlError as error:  # A server works without the text models.
                print(f"answers will be poorer: {error}", file=sys.stderr)


def _fetch(name: str, revision: str | None = None) -> Path:
    with tqdm(desc=name, unit="B", unit_scale=True, disable=None) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        return download_model(name, show, revision)
