"""An ingest worker: from an upload to a render mesh and features, which wait beside it for the writer."""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from sketchshape.api.errors import LibraryError, UnavailableError
from sketchshape.catalog.changelog import UNREADABLE
from sketchshape.catalog.layout import decode_record, encode_record
from sketchshape.local.engine import Engine
from sketchshape.writer.drafts import Draft
from sketchshape.writer.preparing import Prepared, Preparer
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.consumer import Consumer, Postponed
from sketchshape_services.ingest.jobs import FEATURES, MESH, READY, Job, JobStore, lost
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import timed


class UploadPreparer:
    """Runs the core's `Preparer` on queued uploads, and hands each job on to the writer as soon as it is ready."""

    def __init__(self, backends: Backends, engine: Engine, stop: threading.Event) -> None:
        self.catalog, self.store, self.engine = backends.catalog, backends.store, engine
        self.jobs, self.consumer = JobStore(backends.store), Consumer(JobQueue(backends), "prepare", stop)
        self.batch_size = 1
        self._preparer: Preparer | None = None

    def step(self) -> None:
        # A job that is tried again comes alone, as it may be what killed a worker.
        with self.consumer.take(self.batch_size, retries=1) as deliveries:
            if not deliveries:
                return
            jobs = list(self.catalog.each(self.jobs.get, (delivery.job_id for delivery in deliveries)))
            outcomes = self._prepare([job for job in jobs if job and job.needs_preparing])
            for delivery, job in zip(deliveries, jobs, strict=True):
                with suppress(Postponed):
                    failure = None
                    if job and job.needs_preparing:
                        failure = self.consumer.attempt(delivery, job, partial(self._finish, job, outcomes))
                    self.consumer.acknowledge(delivery, "commit", failure)

    def _prepare(self, jobs: list[Job]) -> Iterator[tuple[Job, Prepared]]:
        """The work is done only as outcomes are asked for, and so within the jobs' attempts."""
        if (live := self.engine.live()) is None:
            raise UnavailableError("the library is not made yet")
        plans = [partial(_uploaded_draft, job, self.jobs) for job in jobs]
        if not self._preparer or self._preparer.pipeline is not live.pipeline:  # it knows the stages' pace
            self._preparer = Preparer(live.pipeline, self.catalog)
        batches = self._preparer.prepare(plans)
        return zip(jobs, chain.from_iterable(batches), strict=True)

    def _finish(self, job: Job, outcomes: Iterator[tuple[Job, Prepared]]) -> None:
        with timed("prepare"):
            draft = next(outcome for other, outcome in outcomes if other is job)
        if isinstance(draft, LibraryError) and self.jobs.get(job.id) is None:
            return  # it has been cancelled, and its files deleted
        if isinstance(draft, Exception):
            raise draft
        assert isinstance(draft, Draft) and draft.normal_form and draft.features
        # What an import brought need not be stored a second time.
        made = {MESH: draft.normal_form, FEATURES: draft.features}
        sent = {hashlib.sha256(data).hexdigest(): name for name, data in made.items()}
        parts = {name: name for name in made} | {sent[its]: part for part, its in job.digests.items() if its in sent}
        for name in (name for name in made if parts[name] == name):
            self.store.put(job.upload_key(name), made[name])
        ready = {"record": encode_record(draft.record).decode(), "generation": draft.generation, "parts": parts}
        self.store.put(job.upload_key(READY), json.dumps(ready).encode())


def _uploaded_draft(job: Job, jobs: JobStore) -> Draft:
    return Draft(**vars(jobs.command(job)), key=job.upload_key(MESH))


def prepared_draft(job: Job, jobs: JobStore) -> Draft:
    """The writer makes its features again if the model has changed since the worker made them."""
    try:
        ready = json.loads(jobs.uploaded(job, READY))
        record, parts = decode_record(ready["record"].encode()), ready["parts"]
    except UNREADABLE:
        raise lost(READY) from None
    normal_form, features = (jobs.uploaded(job, parts[name]) for name in (MESH, FEATURES))
    draft = replace(_uploaded_draft(job, jobs), record=record)
    return replace(draft, normal_form=normal_form, features=features, generation=ready["generation"])
