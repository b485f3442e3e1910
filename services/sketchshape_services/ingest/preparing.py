"""An ingest worker: from an upload to a render mesh and features, which wait beside it for the writer."""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, count

from sketchshape.api.errors import DamagedError, LibraryError, UnavailableError
from sketchshape.api.files import MeshFile
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.changelog import UNREADABLE
from sketchshape.catalog.layout import Record
from sketchshape.local.engine import Engine
from sketchshape.writer.drafts import Draft
from sketchshape.writer.preparing import Outcome, Preparer
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.consumer import Consumer, Postponed
from sketchshape_services.ingest.jobs import FEATURES, MESH, PREPARED, READY, Job, JobStore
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
            outcomes = self._prepare([job for job in jobs if job and job.kind in PREPARED])
            for delivery, job in zip(deliveries, jobs, strict=True):
                with suppress(Postponed):
                    failure = None
                    if job and job.kind in PREPARED:
                        failure = self.consumer.attempt(delivery, job, partial(self._finish, job, outcomes))
                    self.consumer.acknowledge(delivery, "commit", failure)

    def _prepare(self, jobs: list[Job]) -> Iterator[tuple[Job, Outcome]]:
        """The work is done only as outcomes are asked for, and so within the jobs' attempts."""
        if (live := self.engine.live()) is None:
            raise UnavailableError("the library is not made yet")
        plans = [partial(_uploaded_draft, job, self.catalog) for job in jobs]
        if not self._preparer or self._preparer.pipeline is not live.pipeline:  # it knows the stages' pace
            self._preparer = Preparer(live.pipeline, self.store)
        batches = self._preparer.prepare(plans)
        return zip(jobs, chain.from_iterable(batches), strict=True)

    def _finish(self, job: Job, outcomes: Iterator[tuple[Job, Outcome]]) -> None:
        with timed("prepare"):
            draft = next(outcome for other, outcome in outcomes if other is job)
        if isinstance(draft, LibraryError) and self.jobs.get(job.id) is None:
            return  # a later change has cancelled it, and taken its files
        if isinstance(draft, Exception):
            raise draft
        assert isinstance(draft, Draft) and draft.normal_form and draft.features
        # What an import brought need not be stored a second time.
        made = {MESH: draft.normal_form, FEATURES: draft.features}
        sent = {hashlib.sha256(data).hexdigest(): name for name, data in made.items()}
        parts = {name: name for name in made} | {sent[its]: part for part, its in job.digests.items() if its in sent}
        for name in (name for name in made if parts[name] == name):
            self.store.put(job.upload_key(name), made[name])
        ready = {"record": draft.record.encode().decode(), "generation": draft.generation, "parts": parts}
        self.store.put(job.upload_key(READY), json.dumps(ready).encode())


def _uploaded_draft(job: Job, catalog: Catalog) -> Draft:
    file, key = _uploaded_file(job, catalog), job.upload_key(MESH)
    if job.kind == "add":
        return Draft(job.record, file, key=key)
    features = uploaded(job, "features", catalog) if "features" in job.parts else None
    return Draft(job.record, file, uploaded(job, "mesh", catalog), features, job.detail["generation"], key)


def prepared_draft(job: Job, catalog: Catalog) -> Draft:
    """The writer makes its features again if the model has changed since the worker made them."""
    try:
        ready = json.loads(uploaded(job, READY, catalog))
        record, parts = Record.decode(ready["record"].encode()), ready["parts"]
    except UNREADABLE:
        raise _lost(READY) from None
    normal_form, features = (uploaded(job, parts[name], catalog) for name in (MESH, FEATURES))
    file = None if record.linked else _uploaded_file(job, catalog)
    return Draft(record, file, normal_form, features, ready["generation"], job.upload_key(MESH))


def uploaded(job: Job, part: str, catalog: Catalog) -> bytes:
    data = catalog.store.get(job.upload_key(part))
    if data is None or (part in job.digests and hashlib.sha256(data).hexdigest() != job.digests[part]):
        raise _lost(part)
    return data


def _lost(part: str) -> DamagedError:
    return DamagedError(f"the upload's {part} was damaged in the bucket before it was stored; send it again")


def _uploaded_file(job: Job, catalog: Catalog) -> MeshFile | None:
    if "file-0" not in job.parts:
        return None
    record, parts = job.record, (uploaded(job, f"file-{number}", catalog) for number in count())
    data, side_files = next(parts), {name: next(parts) for name in record.files[1:]}
    return MeshFile(record.files[0], data, side_files, {name: next(parts) for name in record.present_attachments})
