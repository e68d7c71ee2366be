"""Chooses where a model runs."""

from mplug_docowl.config import DEFAULT_MODEL, Options
from mplug_docowl.llm.engine_options import EngineOptions
from mplug_docowl.llm.local.model import LocalModel, Neighbours
from mplug_docowl.llm.managed import ManagedModel


def create_model(name: str, options: Options, neighbours: Neighbours | None = None) -> ManagedModel:
    """Returns a local model, or a remote one under `--model-url`.

    Nothing is started or contacted yet.
    """
    if options.model_url is None:
        engine_options = EngineOptions.from_options(options, name)
        model = LocalModel(engine_options, options.stall_timeout, neighbours)
        model.is_known_to_be_small = name == DEFAULT_MODEL
        return model
    # The import is deferred so that a server with a local model starts without it.
    from mplug_docowl.llm.remote.model import RemoteModel

    return RemoteModel(name, options)
