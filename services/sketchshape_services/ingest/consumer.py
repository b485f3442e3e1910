"""Taking jobs from a stream: at least once, with takeover, back-off and a limit on attempts."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import valkey

from sketchshape.api.commands import REFUSALS
from sketchshape.api.errors import (
    BusyError,
    DamagedError,
    SketchshapeError,
    UnavailableError,
)
from sketchshape.remote.failures import explain
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.backends import reaching_valkey
from sketchshape_services.ingest.jobs import Job, Stream
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import tracing

GROUP = "workers"
BLOCK_MILLISECONDS, OUTAGE_PAUSE_SECONDS = 500, 1

log = logging.getLogger("sketchshape")
Failure = tuple[int, str]


@dataclass(frozen=True)
class Delivery:
    message: str
    job_id: str
    failure: Failure | None  # a worker's verdict, for the writer to record


class Postponed(Exception):
    """The job stays in its stream, and will be delivered again."""


class Consumer:
    """A message stays pending until it is acknowledged. One whose holder falls silent goes to another."""

    def __init__(self, queue: JobQueue, stream: Stream, stop: threading.Event) -> None:
        self.queue, self.valkey, self.stream, self.stop = queue, queue.valkey, queue.key(stream), stop
        self.name, self.takeover = uuid.uuid4().hex, int(1000 * queue.settings.takeover_seconds)
        self._held: set[str] = set()

    @contextmanager
    def take(self, count: int, retries: int, waits: bool = True) -> Iterator[list[Delivery]]:
        """Up to `retries` messages that are due again and `count` new ones, held for as long as the body runs.

        With `retries` of 1, one that is due comes alone. If it `waits`, that is for half a second.
        """
        deliveries = self._read(count, retries, waits)
        self._held, done = {delivery.message for delivery in deliveries}, threading.Event()
        if deliveries:
            threading.Thread(target=self._keep_alive, args=[done], daemon=True).start()
        try:
            yield deliveries
        finally:
            done.set()

    def attempt(self, delivery: Delivery, job: Job, work: Callable[[], None]) -> Failure | None:
        """Run a job once. Returns why it is dead, if it is; raises `Postponed` if it will be tried again."""
        most = self.queue.settings.max_attempts
        with tracing(job.request_id, "ingest"):
            # Counted beforehand, since a job that kills its worker cannot count afterwards.
            if (attempts := self.queue.update(job.id, +1, state=pb.Job.STATE_RUNNING)) > most:
                self.queue.update(job.id, -1, state=pb.Job.STATE_RUNNING)
                return pb.ERROR_REASON_INTERNAL, f"its worker died or failed in each of {most} attempts"
            try:
                work()
            except (UnavailableError, BusyError) as error:
                log.warning("job %s waits out an outage: %r", job.id, error.__cause__ or error)
                self._insist(lambda: self.queue.update(job.id, -1, state=pb.Job.STATE_QUEUED))
                self.postpone(delivery, OUTAGE_PAUSE_SECONDS)
                raise Postponed from error
            except (*REFUSALS, DamagedError) as error:
                return explain(error, job.request_id)
            except Exception as error:
                is_foreseen = isinstance(error, SketchshapeError)
                log.error("attempt %d of job %s failed: %s", attempts, job.id, error, exc_info=not is_foreseen)
                reason, message = explain(error, job.request_id)
                if attempts >= most:
                    return reason, message
                self.queue.update(job.id, state=pb.Job.STATE_QUEUED, reason=reason, error=message)
                self.postpone(delivery, 2 ** (attempts - 1))
                raise Postponed from error
        return None

    @reaching_valkey()
    def postpone(self, delivery: Delivery, seconds: float) -> None:
        """Make a message look idle for so long that it falls due after the pause."""
        self._held.discard(delivery.message)
        idle = max(0, self.takeover - int(1000 * seconds))
        self.valkey.xclaim(self.stream, GROUP, self.name, 0, [delivery.message], idle=idle, justid=True)

    @reaching_valkey()
    def acknowledge(self, delivery: Delivery, on_to: Stream | None = None, failure: Failure | None = None) -> None:
        """The job can move to another stream in the same step."""
        with self.valkey.pipeline() as step:
            if on_to:
                verdict = {"reason": failure[0], "error": failure[1]} if failure else {}
                step.xadd(self.queue.key(on_to), {"job": delivery.job_id, **verdict})
            step.xack(self.stream, GROUP, delivery.message)
            step.xdel(self.stream, delivery.message)
            step.execute()

    @reaching_valkey()
    def _read(self, count: int, retries: int, waits: bool) -> list[Delivery]:
        try:
            due = self.valkey.xpending_range(self.stream, GROUP, "-", "+", retries, idle=self.takeover)
        except valkey.ResponseError:  # the first start, or Valkey has lost its data
            with suppress(valkey.ResponseError):  # another consumer was quicker
                self.valkey.xgroup_create(self.stream, GROUP, "0", mkstream=True)
            due = self.valkey.xpending_range(self.stream, GROUP, "-", "+", retries, idle=self.takeover)
        ids = [message["message_id"] for message in due]
        found = self.valkey.xclaim(self.stream, GROUP, self.name, self.takeover, ids) if ids else []
        if not due or retries > 1:  # those that are due may be waiting for a new one
            block = BLOCK_MILLISECONDS if waits and not due else None
            read = self.valkey.xreadgroup(GROUP, self.name, {self.stream: ">"}, count, block=block)
            found += read[0][1] if read else []
        return [
            Delivery(message, fields["job"], (int(fields["reason"]), fields["error"]) if "reason" in fields else None)
            for message, fields in found
        ]

    def _keep_alive(self, done: threading.Event) -> None:
        while not done.wait(self.takeover / 3000):
            if held := list(self._held):
                with suppress(valkey.ValkeyError):
                    self.valkey.xclaim(self.stream, GROUP, self.name, 0, held, justid=True)

    def _insist(self, call: Callable[[], object]) -> None:
        while True:
            with suppress(UnavailableError):
                call()
                return
            if self.stop.wait(OUTAGE_PAUSE_SECONDS):
                return


def keep_running(step: Callable[[], object], stop: threading.Event, pause: float = 0) -> threading.Thread:
    """Repeat a step in a thread, so many seconds apart, until `stop`. What a failed step held is delivered again."""

    def loop() -> None:
        while not stop.is_set():
            try:
                step()
                stop.wait(pause)
            except SketchshapeError as error:
                log.warning("%s (%r)", error, error.__cause__)
                stop.wait(OUTAGE_PAUSE_SECONDS)
            except Exception:
                log.exception("a step failed")
                stop.wait(OUTAGE_PAUSE_SECONDS)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    return thread
