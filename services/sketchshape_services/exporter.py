"""The metrics endpoint of a node."""

import logging
import threading
import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from sketchshape.api.errors import SketchshapeError
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.settings import ServiceSettings

GAUGES = {
    "queue_depth": "Jobs that are accepted and not finished.",
    "queue_age_seconds": "The age of the oldest of them.",
    "dead_letters": "Jobs that failed for good, for a reason other than bad input.",
    "library_entries": "Entries in the index.",
    "index_writers": "1 while a writer holds the lease.",
    "queue_up": "1 while the queue answers.",
}


class SharedState(Collector):
    """Read from the queue at each scrape. Every node reports the same values, so take their maximum."""

    def __init__(self, queue: JobQueue) -> None:
        self.queue = queue

    def collect(self) -> Iterator[Metric]:
        try:
            values = self.queue.gauges() | {"queue_up": 1}
        except SketchshapeError:
            values = {"queue_up": 0}
        for name, value in values.items():
            yield GaugeMetricFamily(f"sketchshape_{name}", GAUGES[name], value)


def export_metrics(settings: ServiceSettings, queue: JobQueue) -> None:
    """Each replica that counts calls this. One gets the port, and another takes it over if that one dies."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)
    registry.register(SharedState(queue))

    def claim() -> None:
        while True:
            try:
                start_http_server(settings.metrics_port, settings.host, registry)
            except OSError:
                time.sleep(2)
            else:
                return logging.getLogger("sketchshape").info("serving metrics on port %d", settings.metrics_port)

    threading.Thread(target=claim, daemon=True).start()
