"""The index writer: the one process that changes entries, the index, and what becomes of a job."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from sketchshape.errors import UnavailableError
from sketchshape.models.folder import Model, find_model
from sketchshape.remote.messages import from_record
from sketchshape.retrieval.engine import Engine, Generation
from sketchshape.retrieval.stages import Pipeline
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.changelog import Mark
from sketchshape.v1 import library_pb2 as pb
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.consumer import Consumer, Delivery, Postponed
from sketchshape_services.ingest.jobs import Job, JobStore, sequence_of
from sketchshape_services.ingest.lease import Lease, LeasedStore
from sketchshape_services.ingest.preparing import prepared_parcel
from sketchshape_services.ingest.queue import REMEMBERED_SECONDS, JobQueue
from sketchshape_services.telemetry import JOBS, tracing

BATCH = 64
UPKEEP_SECONDS = 2
ABANDONED_SECONDS = 3600  # after which an upload that never became a job is deleted

log = logging.getLogger("sketchshape")


class Committer:
    def __init__(self, backends: Backends, make_pipeline: Callable[[Model], Pipeline], stop: threading.Event) -> None:
        self.backends, self.stop = backends, stop
        self.queue, self.jobs = JobQueue(backends), JobStore(backends.store)
        self.lease, self.consumer = Lease(self.queue), Consumer(self.queue, "commit", stop)
        self.catalog = Catalog(LeasedStore(backends.store, self.lease), backends.catalog.place)
        self.engine = Engine(
            self.catalog, backends.milvus, make_pipeline, follows_log=False, large_index=backends.settings.milvus_index
        )
        self._next_upkeep = self._next_sweep = 0.0
        self._counted: tuple[Mark | None, int] = None, 0

    def step(self) -> None:
        if not self.lease.held:
            self._next_upkeep = self._next_sweep = 0
            self.stop.wait(0.2)
            return
        if time.monotonic() >= self._next_upkeep:
            self._keep_up()
            self._next_upkeep = time.monotonic() + UPKEEP_SECONDS
        if time.monotonic() >= self._next_sweep:
            self._sweep()
            self._next_sweep = time.monotonic() + 2 * self.backends.settings.takeover_seconds
        with self.consumer.take(BATCH) as deliveries:
            applied: list[tuple[Delivery, Job | None]] = []
            for delivery in deliveries:
                # A job is finished before the next of its id begins, which would otherwise cancel it.
                if any(job and delivery.job_id.startswith(job.slot) for _, job in applied):
                    self._publish(applied)
                    applied.clear()
                with suppress(Postponed):
                    applied.append((delivery, self._apply(delivery)))
            if applied:
                self._publish(applied)

    def _publish(self, applied: list[tuple[Delivery, Job | None]]) -> None:
        """Index a batch of stored changes, and only then call them done."""
        self._index()
        for delivery, job in applied:
            if job:
                self._finish(job, pb.Job.STATE_DONE)
            self.consumer.acknowledge(delivery)

    def _apply(self, delivery: Delivery) -> Job | None:
        """The job, if it is now stored and only waits to be indexed."""
        if (job := self.jobs.get(delivery.job_id)) is None:  # finished or cancelled while a worker had it
            self.jobs.delete_uploads(sequence_of(delivery.job_id))
            return None
        earlier = list(
            filter(None, map(self.jobs.get, takewhile(lambda other: other != job.id, self.jobs.ids(job.slot))))
        )
        if job.kind == "update" and any(self._is_open(other) for other in earlier):
            self.consumer.postpone(delivery, 0.2)
            raise Postponed

        def work() -> None:
            # First, so that none of them can be applied after this one, whatever dies in between.
            for other in earlier if job.kind != "update" else [other for other in earlier if other.kind == "update"]:
                self._finish(other, pb.Job.STATE_CANCELLED)
            self._change(job)

        if failure := delivery.failure or self._attempt(delivery, job, work):
            self._finish(replace(job, failure=failure), pb.Job.STATE_DEAD)
            return None
        return job

    def _attempt(self, delivery: Delivery, job: Job, work: Callable[[], None]) -> tuple[int, str] | None:
        if job.kind in ("add", "import"):  # the attempt that a worker began goes on here
            self.queue.update(job.id, -1, state=pb.Job.STATE_RUNNING)
        return self.consumer.attempt(delivery, job, work)

    def _is_open(self, job: Job) -> bool:
        status = self.queue.status(job.id)
        return status.state != pb.Job.STATE_DEAD if status else not job.failure

    def _change(self, job: Job) -> None:
        model = self._live().pipeline.model
        writer = self.engine.writer(model)
        if job.kind == "delete":
            writer.delete([job.entry_id])
        elif job.kind == "update":
            writer.put(self.catalog.find(job.entry_id).with_entry(**job.detail), None)
        elif job.kind == "reindex":
            files = {name: self.catalog.require(job.upload_key(name)) for name in job.parts}
            target = Model(files.get, "the upload") if files else model
            self.engine.reindex(target, lambda done, total: self._report(job, done, total))
        else:
            writer.commit(prepared_parcel(job, self.catalog, model.fingerprint))

    def _report(self, job: Job, done: int, total: int) -> None:
        if self.stop.is_set():
            raise UnavailableError("the index writer is stopping")
        self.queue.update(job.id, steps_done=done, steps=total)

    def _finish(self, job: Job, state: pb.Job.State) -> None:
        self.lease.check()
        record = self.catalog.record(job.slot) if state == pb.Job.STATE_DONE else None
        if state == pb.Job.STATE_DEAD:
            self.jobs.put(job)
        self.queue.finish(job, state, from_record(record) if record else None)
        if state != pb.Job.STATE_DEAD:
            self.jobs.delete(job.id)
        outcome = pb.Job.State.Name(state).removeprefix("STATE_").lower()
        JOBS.labels(job.kind, outcome).inc()
        with tracing(job.request_id):
            error = job.failure[1] if job.failure and state == pb.Job.STATE_DEAD else None
            log.info("job %s", outcome, extra={"fields": {"job": job.id, "kind": job.kind, "error": error}})

    def _live(self) -> Generation:
        if self.catalog.generation() is None:
            self.catalog.create(find_model(self.backends.settings.model))
        live = self.engine.live()
        assert live
        return live

    def _index(self, distrust: bool = False) -> None:
        index = self._live().index
        self.lease.check()
        self.backends.milvus.run(lambda client: index.catch_up(client, distrust))
        if (head := self.catalog.log.head()) != self._counted[0]:  # counting takes Milvus Lite through every row
            self._counted = head, self.backends.milvus.run(index.count)
        self.queue.publish_size(self._counted[1])

    def _keep_up(self) -> None:
        """Mend what a dead writer, or a Milvus that restarted or lost its data, has left."""
        self.backends.store.ensure_bucket()
        self.catalog.recover()
        self._index(distrust=True)

    def _sweep(self) -> None:
        """Queue again what Valkey has lost, and delete what nobody will come back for."""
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
                self._finish(job, pb.Job.STATE_CANCELLED)
        for sequence in uploads:
            if now - sequence / 1e6 > ABANDONED_SECONDS:
                self.jobs.delete_uploads(sequence)
