"""The index writer: the one process that changes entries, the index, and what becomes of a job."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

from sketchshape.api.commands import LibraryCommand
from sketchshape.api.errors import BusyError, DamagedError, UnavailableError
from sketchshape.api.filters import Filter
from sketchshape.api.results import Progress
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import LogPosition
from sketchshape.catalog.generations import create_library
from sketchshape.catalog.trash import drop_expired
from sketchshape.local.engine import Generation
from sketchshape.models.folder import Model, find_model
from sketchshape.remote.messages import from_record
from sketchshape.stages.interfaces import Pipeline
from sketchshape.v1 import library_pb2 as pb
from sketchshape.writer.upgrading import begin_upgrade, upgrade
from sketchshape.writer.writer import Writer, runs_of_distinct
from sketchshape_services.backends import Backends
from sketchshape_services.hosting.served import ServedEngine
from sketchshape_services.ingest.consumer import Consumer, Delivery, Failure, Postponed
from sketchshape_services.ingest.fence import FencedStore
from sketchshape_services.ingest.jobs import Job, JobStore, sequence_of, slot_of
from sketchshape_services.ingest.lease import Lease, leased_milvus
from sketchshape_services.ingest.preparing import prepared_draft
from sketchshape_services.ingest.queue import REMEMBERED_SECONDS, JobQueue
from sketchshape_services.telemetry import JOBS, tracing

BATCH = 256  # jobs, which share one wait for a Milvus server's clock
UPKEEP_SECONDS, REPORT_SECONDS = 2, 0.2
SNAPSHOT_SECONDS, SNAPSHOT_SHARE = 30, 0.05  # between two at least, and of the writer's time at most
ABANDONED_SECONDS = 3600  # after which an upload that never became a job is deleted

log = logging.getLogger("sketchshape")


class Committer:
    """Takes one library's jobs that are ready, commits them through the core's `Writer`, and records how each ended.

    It acts only while it holds the lease. Between batches it mends the index, saves snapshots, and queues again what
    Valkey has lost.
    """

    def __init__(self, backends: Backends, make_pipeline: Callable[[Model], Pipeline], stop: threading.Event) -> None:
        self.backends, self.stop = backends, stop
        self.queue, self.jobs = JobQueue(backends), JobStore(backends.store)
        self.lease, self.consumer = Lease(self.queue), Consumer(self.queue, "commit", stop)
        self.store = FencedStore(backends.store, self.lease)
        self.catalog = Catalog(self.store, backends.catalog.place, backends.catalog.at_once)
        connect = partial(leased_milvus, backends.milvus, self.lease)
        self.engine = ServedEngine(backends, make_pipeline, self.catalog, connect)
        self.engine.start_from_snapshot()
        self._next_upkeep = self._next_sweep = self._next_snapshot = 0.0
        self._upgrade: Iterator[tuple[int, int]] | None = None
        self._is_snapshot_outdated, self._size = False, (LogPosition(), 0)

    def step(self) -> None:
        if not self.lease.held:
            self.store.is_claimed = False
            self.stop.wait(0.2)
            return
        if not self.store.is_claimed:
            self._next_upkeep = self._next_sweep = 0
            self._upgrade = None
            self.backends.store.ensure_bucket()
            self.catalog.log.kept_from = self.engine.snapshot_position()
            self.store.claim()
        if time.monotonic() >= self._next_upkeep:
            with _despite_damage():
                self._keep_up()
            self._next_upkeep = time.monotonic() + UPKEEP_SECONDS
        if time.monotonic() >= self._next_sweep:
            self._sweep()
            self._next_sweep = time.monotonic() + 2 * self.backends.settings.takeover_seconds
        if self._upgrade:
            self._upgrade_some()
        elif time.monotonic() >= self._next_snapshot:
            self._save_snapshot()
        with self.consumer.take(BATCH, retries=BATCH) as deliveries:
            # A job is finished before the next of its entry begins.
            for run in runs_of_distinct(sorted(deliveries, key=lambda each: sequence_of(each.job_id)), _slot):
                with self.store.remembering():
                    self._process(run)

    def _process(self, deliveries: Sequence[Delivery]) -> None:
        """Store the changes, index them, and only then call them done."""
        accepted = list(self.jobs.ids(list(map(_slot, deliveries))))
        due = self.catalog.each(partial(self._if_due, accepted), deliveries)
        jobs = {delivery: job for delivery, job in zip(deliveries, due, strict=True) if job}
        stored = self._store_together([job for each, job in jobs.items() if job.entry_id and not each.failure])
        settled: dict[Delivery, Failure | None] = {}
        for delivery, job in jobs.items():
            with suppress(Postponed):
                settled[delivery] = None if job in stored else delivery.failure or self._attempt(delivery, job)
        if not settled:
            return
        with _despite_damage():
            self.publish()
        applied = [each for each, failure in settled.items() if not failure]
        going_on = set(compress(applied, self.catalog.each(self._goes_on, map(jobs.__getitem__, applied))))
        self._finish([jobs[each] for each in applied if each not in going_on], pb.Job.STATE_DONE)
        self._finish([replace(jobs[each], failure=its) for each, its in settled.items() if its], pb.Job.STATE_DEAD)
        for delivery in settled:
            self.consumer.acknowledge(delivery, "embed" if delivery in going_on else None)

    def _goes_on(self, job: Job) -> bool:
        """Whether a put's entry waits for another pass. The job then holds up no other change to the entry."""
        record = self.catalog.record(job.slot) if job.kind == "put" else None
        if not (record and record.entry.waiting):
            return False
        self.lease.check()
        if not job.is_listed:
            self.jobs.put(replace(job, is_listed=True, parts={}, digests={}, sizes={}))
        self.jobs.delete_uploads(job.sequence)
        self.queue.go_on(job, from_record(record))
        return True

    def _if_due(self, accepted: Sequence[str], delivery: Delivery) -> Job | None:
        """Its job, unless that is over or must wait. What it makes pointless is cancelled before it is applied."""
        if (job := self.jobs.get(delivery.job_id)) is None:  # finished or cancelled while a worker had it
            self.jobs.delete_uploads(sequence_of(delivery.job_id))
            self.consumer.acknowledge(delivery)
            return None
        if job.needs_preparing and not delivery.failure and not self.jobs.store.has(job.ready_key):
            self.consumer.acknowledge(delivery, job.stream)
            return None
        if job.is_listed:
            return job
        earlier = list(filter(None, map(self.jobs.get, (each for each in accepted if job.slot < each < job.id))))
        earlier = [each for each in earlier if job.supersedes or not (each.is_listed and self._is_open(each))]
        if not job.supersedes and any(map(self._is_open, earlier)):
            self.consumer.postpone(delivery, 0.2)
            return None
        if job.kind != "patch" and not delivery.failure:  # or replaying a dead letter would undo it
            self._finish(earlier, pb.Job.STATE_CANCELLED)
        return job

    def _is_open(self, job: Job) -> bool:
        status = self.queue.status(job.id)
        return status.state not in (pb.Job.STATE_DEAD, pb.Job.STATE_CANCELLED) if status else not job.failure

    def _store_together(self, jobs: list[Job]) -> list[Job]:
        """Those that are stored. After any failure none counts as such, so that each is tried and judged alone."""
        if len(jobs) < 2:
            return []
        try:
            commands = self.catalog.each(self._command, jobs, large=True)
            outcomes = list(self._writer().apply(partial(next, commands) for _ in jobs))
        except Exception as error:
            log.warning("%d jobs could not be stored together: %r", len(jobs), error)
            return []
        return [job for job, outcome in zip(jobs, outcomes, strict=True) if not isinstance(outcome, Exception)]

    def _attempt(self, delivery: Delivery, job: Job) -> Failure | None:
        if job.needs_preparing:  # the attempt that a worker began goes on here
            self.queue.update(job.id, -1, state=pb.Job.STATE_RUNNING)
        return self.consumer.attempt(delivery, job, partial(self._carry_out, job))

    def _command(self, job: Job) -> Any:
        is_prepared = job.needs_preparing or job.is_ready
        return prepared_draft(job, self.jobs, self.catalog) if is_prepared else self.jobs.command(job)

    def _carry_out(self, job: Job) -> None:
        if job.is_listed and not self.catalog.record(job.slot):  # it was removed before its turn
            return
        if isinstance(command := self._command(job), LibraryCommand):
            self.store.forget()
            self.catalog.recover()
            self._upgrade = None  # which may have the old model. The upkeep takes it up again.
            self._is_snapshot_outdated, self._next_snapshot = True, 0
            self.queue.report_damage(job.id, self.engine.run(command, self._reporter(job)))
        elif isinstance(outcome := next(self._writer().apply([lambda: command])), Exception):
            raise outcome

    def _writer(self) -> Writer:
        return self.engine.writer(self._live().pipeline.model)

    def _reporter(self, job: Job) -> Progress:
        told = 0.0

        def report(done: int, total: int) -> None:
            nonlocal told
            if self.stop.is_set():
                raise UnavailableError("the index writer is stopping")
            if time.monotonic() > told + REPORT_SECONDS or done == total:
                self.queue.update(job.id, steps_done=done, steps=total)
                told = time.monotonic()

        return report

    def _finish(self, jobs: Sequence[Job], state: pb.Job.State) -> None:
        if not jobs:
            return
        self.lease.check()
        outcome = pb.Job.State.Name(state).removeprefix("STATE_").lower()
        for job, record in self.catalog.each(lambda job: (job, self.catalog.record(job.slot)), jobs):
            if state == pb.Job.STATE_DEAD:
                self.jobs.put(job)
            self.queue.finish(job, state, from_record(record) if record and state == pb.Job.STATE_DONE else None)
            JOBS.labels(job.kind, outcome, self.backends.name).inc()
            with tracing(job.request_id):
                told = {"job": job.id, "kind": job.kind}
                error = job.failure[1] if job.failure and state == pb.Job.STATE_DEAD else None
                log.info("job %s", outcome, extra={"fields": {"library": self.backends.name, **told, "error": error}})
        if state != pb.Job.STATE_DEAD:
            self.jobs.delete(jobs)

    def _live(self) -> Generation:
        if not self.backends.id and self.catalog.generation() is None:
            create_library(self.catalog, find_model(self.backends.settings.model))
        if (live := self.engine.live()) is None:
            raise UnavailableError(f"the library {self.backends.name} is gone")
        return live

    def publish(self) -> None:
        """Bring the index and the database up to date, and say how large the library is."""
        self._live().index.catch_up()
        if (head := self.catalog.log.head()) != self._size[0]:
            self._size = head, self.engine.database.count(Filter())
        self.queue.publish_size(self._size[1])

    def _save_snapshot(self) -> None:
        """The log is kept from there on, so that a new gateway can go on from it."""
        start = time.monotonic()
        self._next_snapshot = start + SNAPSHOT_SECONDS
        with _despite_damage():
            self.engine.save_snapshot(self._is_snapshot_outdated)
        self.catalog.log.kept_from, self._is_snapshot_outdated = self.engine.snapshot_position(), False
        self._next_snapshot += (time.monotonic() - start) / SNAPSHOT_SHARE

    def _keep_up(self) -> None:
        """Mend what a dead writer, or a Milvus that restarted or lost its data, has left."""
        self.catalog.recover()
        if not self._upgrade and self.catalog.needs_upgrade():
            begin_upgrade(self._writer())
            self._upgrade = upgrade(self._writer())
        self.publish()

    def _upgrade_some(self) -> None:
        """Between jobs, so that they need not wait for a whole library. After a failure, the upkeep begins it anew."""
        steps, self._upgrade, deadline = self._upgrade, None, time.monotonic() + UPKEEP_SECONDS
        for done, total in steps or ():
            if time.monotonic() > deadline:
                log.info("upgrading the library", extra={"fields": {"done": done, "entries": total}})
                self._upgrade = steps
                return

    def _sweep(self) -> None:
        """Queue again what Valkey has lost, and delete what nobody will come back for."""
        with suppress(BusyError):
            drop_expired(self.engine.database)
        now, uploads = time.time(), self.jobs.uploaded_sequences()
        for job_id in self.jobs.ids():
            uploads.discard(sequence_of(job_id))
            if self.queue.status(job_id) or (job := self.jobs.get(job_id)) is None:
                continue
            if not job.failure:
                self.queue.enqueue(job)
            elif now - job.sequence / 1e6 < REMEMBERED_SECONDS:
                self.queue.finish(job, pb.Job.STATE_DEAD)
            else:
                self._finish([job], pb.Job.STATE_CANCELLED)
        for sequence in uploads:
            if now - sequence / 1e6 > ABANDONED_SECONDS:
                self.jobs.delete_uploads(sequence)


@contextmanager
def _despite_damage() -> Iterator[None]:
    """The writer must go on taking jobs, as one of them may be the repair."""
    try:
        yield
    except DamagedError as error:
        log.error("%s", error)


def _slot(delivery: Delivery) -> str:
    return slot_of(delivery.job_id)
