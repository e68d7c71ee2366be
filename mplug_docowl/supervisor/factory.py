"""Chooses where a model runs."""

from mplug_docowl.options import Options
from mplug_docowl.supervisor.local import LocalModel, Neighbours
from mplug_docowl.supervisor.managed import ManagedModel


def create_model(name: str, options: Options, neighbours: Neighbours | None = None) -> ManagedModel:
    """Nothing is started or contacted yet."""
    if options.model_url is None:
        return LocalModel(options.for_engine(name), options.stall_timeout, neighbours)
    from mplug_docowl.supervisor.remote import RemoteModel  # other servers start without it

    return RemoteModel(name, options)
