"""An ingest worker: from an upload to a render mesh and features, which wait beside it for the writer."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, count

from sketchshape.engine import Engine
from sketchshape.errors import LibraryError, UnavailableError
from sketchshape.geometry.files import MeshFile
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record
from sketchshape.writing.drafts import Draft
from sketchshape.writing.preparing import Outcome, Preparer
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.consumer import Consumer, Postponed
from sketchshape_services.ingest.jobs import Job, JobStore
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import timed

MESH, RECORD = "ready-mesh", "ready-record"


def _features(generation: str) -> str:
    return f"ready-features-{generation}"


class UploadPreparer:
    """Runs the core's `Preparer` on queued uploads, and hands each job on to the writer as soon as it is ready."""

    def __init__(self, backends: Backends, engine: Engine, stop: threading.Event) -> None:
        self.catalog, self.store, self.engine = backends.catalog, backends.store, engine
        self.jobs, self.consumer = JobStore(backends.store), Consumer(JobQueue(backends), "prepare", stop)
        self.batch_size = 1

    def step(self) -> None:
        # A job that is tried again comes alone, as it may be what killed a worker.
        with self.consumer.take(self.batch_size, retries=1) as deliveries:
            if not deliveries:
                return
            jobs = [self.jobs.get(delivery.job_id) for delivery in deliveries]
            outcomes = self._prepare(list(filter(None, jobs)))
            for delivery, job in zip(deliveries, jobs, strict=True):
                with suppress(Postponed):
                    failure = None
                    if job:
                        failure = self.consumer.attempt(delivery, job, partial(self._finish, job, outcomes))
                    self.consumer.acknowledge(delivery, forward=True, failure=failure)

    def _prepare(self, jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
        """The work is done only as outcomes are asked for, and so within the jobs' attempts."""
        if (live := self.engine.live()) is None:
            raise UnavailableError("the library is not made yet")
        plans = [partial(_uploaded_draft, job, self.catalog) for job in jobs]
        batches = Preparer(live.pipeline, self.store).prepare(plans)
        return zip(jobs, chain.from_iterable(batches), strict=True)

    def _finish(self, job: Job, outcomes: Iterator[tuple[Job, Outcome]]) -> None:
        with timed("prepare"):
            draft = next(outcome for other, outcome in outcomes if other is job)
        if isinstance(draft, LibraryError) and self.jobs.get(job.id) is None:
            return  # a later change has cancelled it, and taken its files
        if isinstance(draft, Exception):
            raise draft
        assert isinstance(draft, Draft) and draft.normal_form and draft.features
        self.store.put(job.upload_key(MESH), draft.normal_form)
        self.store.put(job.upload_key(RECORD), draft.record.encode())
        self.store.put(job.upload_key(_features(draft.generation)), draft.features)


def _uploaded_draft(job: Job, catalog: Catalog) -> Draft:
    file, key = _uploaded_file(job, catalog), job.upload_key(MESH)
    if job.kind == "add":
        return Draft(job.record, file, key=key)
    normal_form, features = catalog.require(job.upload_key("mesh")), catalog.store.get(job.upload_key("features"))
    return Draft(job.record, file, normal_form, features, job.detail["generation"], key)


def prepared_draft(job: Job, catalog: Catalog, generation: str) -> Draft:
    """It has no features if the model has changed since the worker made them."""
    record, key = Record.decode(catalog.require(job.upload_key(RECORD))), job.upload_key(MESH)
    file = None if record.linked else _uploaded_file(job, catalog)
    features = catalog.store.get(job.upload_key(_features(generation)))
    return Draft(record, file, catalog.require(key), features, generation, key)


def _uploaded_file(job: Job, catalog: Catalog) -> MeshFile | None:
    if "file-0" not in job.parts:
        return None
    record, parts = job.record, (catalog.require(job.upload_key(f"file-{number}")) for number in count())
    data, side_files = next(parts), {name: next(parts) for name in record.files[1:]}
    return MeshFile(record.files[0], data, side_files, {name: next(parts) for name in record.present_attachments})
