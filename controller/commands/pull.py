"""`docowl pull`."""

from pydantic_settings import CliPositionalArg
from tqdm import tqdm

from mplug_docowl.documents.ocr import tesseract
from mplug_docowl.errors import DocOwlError
from mplug_docowl.models.hub import download_model
from worker.settings import ModelSettings


class Pull(ModelSettings):
    """Fetches models, or their newest revisions, into the Hugging Face cache, for offline use."""

    names: CliPositionalArg[list[str]] = []

    def run(self) -> None:
        if problem := tesseract.problem(self.ocr_languages):  # the system's packages bring these
            raise DocOwlError("model_load_failed", f"--ocr-language: {problem}")
        if self.model_url and not self.names:
            print("there is nothing to fetch: the model is on its own server (--model-url)")
            return
        for name in self.names or self.model:
            with tqdm(desc=name, unit="B", unit_scale=True, disable=None) as bar:

                def show(done: int, total: int) -> None:
                    bar.total = total
                    bar.update(done - bar.n)

                print(download_model(name, show, self.revision))
