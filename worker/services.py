"""The parts that one server process shares."""

from mplug_docowl.documents.resources import Resources
from worker.metrics import Metrics
from worker.settings import Settings
from worker.stores import Stores
from worker.uploads import Uploads


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.uploads = Uploads(settings)
        self.stores = Stores(self.uploads)
        self.resources = Resources(settings.options)
        self.metrics = Metrics()
