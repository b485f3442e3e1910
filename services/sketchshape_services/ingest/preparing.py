"""An ingest worker: from an upload to render meshes and features, which wait beside it for the writer."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import safetensors.numpy

from sketchshape.api.errors import LibraryError, NotFoundError, UnavailableError
from sketchshape.api.records import Record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import decode_record, encode_record
from sketchshape.local.engine import Engine
from sketchshape.system import tensors
from sketchshape.writer.drafts import Draft, with_stored_form
from sketchshape.writer.passes import next_pass
from sketchshape.writer.preparing import Prepared, Preparer
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.consumer import Consumer, Delivery, Postponed
from sketchshape_services.ingest.jobs import Job, JobStore, lost
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import timed

FORMS = "normal_form", "painted_form"


class UploadPreparer:
    """Runs the core's `Preparer` on queued jobs, and hands each on to the writer as soon as it is ready.

    New uploads come before the later passes of those that are listed.
    """

    def __init__(self, backends: Backends, engine: Engine, stop: threading.Event) -> None:
        self.catalog, self.store, self.engine = backends.catalog, backends.store, engine
        self.jobs, queue = JobStore(backends.store), JobQueue(backends)
        self.consumer, self.passes = Consumer(queue, "prepare", stop), Consumer(queue, "embed", stop)
        self.batch_size = 1
        self._preparer: Preparer | None = None

    def step(self) -> None:
        for consumer, waits in ((self.consumer, False), (self.passes, False), (self.consumer, True)):
            # A job that is tried again comes alone, as it may be what killed a worker.
            with consumer.take(self.batch_size, retries=1, waits=waits) as deliveries:
                if deliveries:
                    return self._process(consumer, deliveries)
        return None

    def _process(self, consumer: Consumer, deliveries: list[Delivery]) -> None:
        jobs = list(self.catalog.each(self.jobs.get, (delivery.job_id for delivery in deliveries)))
        outcomes = self._prepare([job for job in jobs if job and job.needs_preparing])
        for delivery, job in zip(deliveries, jobs, strict=True):
            with suppress(Postponed):
                failure = None
                if job and job.needs_preparing:
                    failure = consumer.attempt(delivery, job, partial(self._finish, job, outcomes))
                consumer.acknowledge(delivery, "commit", failure)

    def _prepare(self, jobs: list[Job]) -> Iterator[tuple[Job, Prepared]]:
        """The work is done only as outcomes are asked for, and so within the jobs' attempts."""
        if (live := self.engine.live()) is None:
            raise UnavailableError("the library is not made yet")

        def draft(job: Job) -> Draft | Record:
            if job.is_listed:
                return next_pass(job.entry_id, self.catalog, live.channels, job.upload_key(""))
            return _uploaded_draft(job, self.jobs)

        if not self._preparer or self._preparer.channels is not live.channels:  # it knows the stages' pace
            self._preparer = Preparer(live.channels, self.catalog)
        batches = self._preparer.prepare([partial(draft, job) for job in jobs])
        return zip(jobs, chain.from_iterable(batches), strict=True)

    def _finish(self, job: Job, outcomes: Iterator[tuple[Job, Prepared]]) -> None:
        with timed("prepare"):
            draft = next(outcome for other, outcome in outcomes if other is job)
        if isinstance(draft, LibraryError) and self.jobs.get(job.id) is None:
            return  # it has been cancelled, and its files deleted
        if isinstance(draft, Exception) and not (job.is_listed and isinstance(draft, NotFoundError)):
            raise draft
        made = _made(draft, job) if isinstance(draft, Draft) else {"nothing": b""}
        self.store.put(job.ready_key, tensors.save({name: np.frombuffer(its, np.uint8) for name, its in made.items()}))


def _uploaded_draft(job: Job, jobs: JobStore) -> Draft:
    return Draft(**vars(jobs.command(job)), staging=job.upload_key(""))


def _made(draft: Draft, job: Job) -> dict[str, bytes]:
    """Without the meshes that the bucket has already, from an import or in the library."""
    is_stored = draft.follows and draft.follows.shapes == draft.record.shapes
    forms = {name: data for name in FORMS if (data := getattr(draft, name)) and not is_stored}
    made = {name: data for name, data in forms.items() if hashlib.sha256(data).hexdigest() not in job.digests.values()}
    made |= {"follows": encode_record(draft.follows)} if draft.follows else {}
    return made | {"record": encode_record(draft.record), **{f"features/{k}": v for k, v in draft.features.items()}}


def prepared_draft(job: Job, jobs: JobStore, catalog: Catalog) -> Draft | Record:
    """The writer makes any features that it lacks, if the model has changed since the worker made them."""
    if not ((data := jobs.store.get(job.ready_key)) and tensors.is_whole(data)):
        raise lost("render mesh")
    made = {name: array.tobytes() for name, array in safetensors.numpy.load(data).items()}
    if not job.is_listed:
        draft = _uploaded_draft(job, jobs)
    elif (
        "follows" in made
        and (live := catalog.find(job.entry_id)).shapes == (was := decode_record(made["follows"])).shapes
    ):
        draft = replace(with_stored_form(live, catalog), in_passes=True, follows=was, staging=job.upload_key(""))
    else:
        return catalog.find(job.entry_id)
    forms: dict[str, Any] = {name: made[name] for name in FORMS if name in made}
    features = {name.removeprefix("features/"): its for name, its in made.items() if name.startswith("features/")}
    return replace(draft, record=decode_record(made["record"]), features=features, **forms)
