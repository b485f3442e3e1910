"""The metrics endpoint of a node."""

import hmac
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import REGISTRY, make_wsgi_app
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.multiprocess import MultiProcessCollector

from sketchshape.api.errors import SketchshapeError
from sketchshape.api.limits import DEFAULT_LIBRARY
from sketchshape_services.ports import LOOPBACK
from sketchshape_services.settings import ServiceSettings

GAUGES = {
    "queue_depth": "Jobs that are accepted and not finished.",
    "queue_age_seconds": "The age of the oldest of them.",
    "dead_letters": "Jobs that failed for good, for a reason other than bad input.",
    "library_entries": "Entries in the library.",
    "index_writers": "1 while a writer holds the lease.",
}

Gauges = Callable[[], Mapping[str, Mapping[str, float]]]  # by library. Every node has the same, so take their maximum.


@dataclass(frozen=True)
class Scrape:
    """What one kind of scraper sees."""

    gauges: Gauges
    sees_all: bool  # libraries, or else only the default one

    def collect(self) -> Iterator[Metric]:
        counted = MultiProcessCollector(None) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else REGISTRY
        for metric in (*counted.collect(), *self._shared()):
            if not self.sees_all:
                metric.samples = [
                    each for each in metric.samples if each.labels.get("library", "") in ("", DEFAULT_LIBRARY)
                ]
            yield metric

    def _shared(self) -> Iterator[Metric]:
        try:
            libraries = self.gauges()
        except SketchshapeError:
            libraries = {}
        yield GaugeMetricFamily("sketchshape_queue_up", "1 while the queue and the bucket answer.", bool(libraries))
        for name, meaning in GAUGES.items():
            family = GaugeMetricFamily(f"sketchshape_{name}", meaning, labels=["library"])
            for library, values in libraries.items():
                if name in values:
                    family.add_metric([library], values[name])
            yield family


def export_metrics(settings: ServiceSettings, gauges: Gauges) -> None:
    """Each replica that counts calls this. One gets the port, and another takes it over if that one dies."""
    pages: dict[bool, Any] = {sees_all: make_wsgi_app(Scrape(gauges, sees_all)) for sees_all in (False, True)}
    wanted = settings.metrics_key and f"Bearer {settings.metrics_key.get_secret_value()}".encode()

    def page(request: dict[str, Any], start: Any) -> Iterable[bytes]:
        has_key = bool(wanted and hmac.compare_digest(request.get("HTTP_AUTHORIZATION", "").encode(), wanted))
        return list(pages[has_key or (not wanted and settings.host in LOOPBACK)](request, start))

    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

    def claim() -> None:
        while True:
            try:
                server = make_server(settings.host, settings.metrics_port, page, Server, _Quiet)
            except OSError:
                time.sleep(2)
            else:
                logging.getLogger("sketchshape").info("Serving metrics on port %d", settings.metrics_port)
                server.serve_forever()

    threading.Thread(target=claim, daemon=True).start()


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_: Any, **__: Any) -> None:
        pass
