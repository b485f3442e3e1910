"""Metrics, the time that one request spends in each stage, and logs that carry its id.

Every replica on a node counts into files in PROMETHEUS_MULTIPROC_DIR, so a node's one endpoint serves
the sum over its replicas, and a count outlives the replica that made it.
"""

import json
import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from prometheus_client import Counter, Gauge, Histogram

if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
    Path(folder).mkdir(parents=True, exist_ok=True)

BUCKETS = (0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 0.75, 1, 2.5, 5, 10, 30)
CALLS = Counter("sketchshape_calls", "Calls, by how they ended.", ["method", "code", "library"])
QUERY_SECONDS = Histogram("sketchshape_query_seconds", "A whole search.", ["mode", "match", "library"], buckets=BUCKETS)
STAGE_SECONDS = Histogram(
    "sketchshape_stage_seconds", "A stage as its caller sees it, queueing included.", ["stage", "path"], buckets=BUCKETS
)
JOBS = Counter("sketchshape_jobs", "Jobs that have finished.", ["kind", "state", "library"])
KEYS_READABLE = Gauge("sketchshape_keys_readable", "0 while no key works.", ["file"], multiprocess_mode="mostrecent")
DEVICES = Gauge("sketchshape_device", "1 for each stage's.", ["stage", "device"], multiprocess_mode="mostrecent")


@dataclass(frozen=True)
class Trace:
    request_id: str = ""
    path: str | None = None  # "search", "view" or "ingest"; other work is not measured
    seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))


_TRACE: ContextVar[Trace | None] = ContextVar("trace", default=None)


def current_trace() -> Trace:
    return _TRACE.get() or Trace()


@contextmanager
def tracing(request_id: str, path: str | None = None) -> Iterator[Trace]:
    token = _TRACE.set(trace := Trace(request_id, path))
    try:
        yield trace
    finally:
        _TRACE.reset(token)
        for stage, seconds in trace.seconds.items() if path else ():
            STAGE_SECONDS.labels(stage, path).observe(seconds)


@contextmanager
def timed(stage: str) -> Iterator[None]:
    """Time that other stages take meanwhile is theirs alone."""
    seconds = current_trace().seconds
    start, counted = time.perf_counter(), sum(seconds.values())
    try:
        yield
    finally:
        of_others = sum(seconds.values()) - counted
        seconds[stage] += time.perf_counter() - start - of_others


class JsonLines(logging.Formatter):
    def __init__(self, component: str) -> None:
        super().__init__()
        self.component = component

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "component": self.component,
            "request_id": current_trace().request_id,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        return json.dumps(line | ({"exception": self.formatException(record.exc_info)} if record.exc_info else {}))


def log_as_json(component: str) -> None:
    handler, log = logging.StreamHandler(), logging.getLogger("sketchshape")
    handler.setFormatter(JsonLines(component))
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
