"""An ingest worker: from an upload to render meshes and features, which wait beside it for the writer."""

import hashlib
import logging
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import safetensors.numpy

from sketchshape.api.errors import LibraryError, NotFoundError, SketchshapeError, UnavailableError
from sketchshape.api.records import Record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import decode_record, encode_record
from sketchshape.models.folder import Model
from sketchshape.stages.interfaces import Pipeline
from sketchshape.system import tensors
from sketchshape.writer.drafts import Draft, with_stored_form
from sketchshape.writer.passes import next_pass
from sketchshape.writer.preparing import Prepared, Preparer
from sketchshape_services.backends import Backends, reaching_valkey
from sketchshape_services.hosting.served import ServedEngine
from sketchshape_services.ingest.consumer import BLOCK_MILLISECONDS, Consumer, Delivery, Postponed
from sketchshape_services.ingest.jobs import Job, JobStore, lost
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import timed

FORMS = "normal_form", "painted_form"

log = logging.getLogger("sketchshape")


class UploadPreparer:
    """Runs the core's `Preparer` on one library's queued jobs, and hands each on to the writer as soon as it is ready.

    New uploads come before the later passes of those that are listed.
    """

    def __init__(self, backends: Backends, make_pipeline: Callable[[Model], Pipeline], stop: threading.Event) -> None:
        self.catalog, self.store, self.engine = backends.catalog, backends.store, ServedEngine(backends, make_pipeline)
        self.jobs, queue = JobStore(backends.store), JobQueue(backends)
        self.consumer, self.passes = Consumer(queue, "prepare", stop), Consumer(queue, "embed", stop)
        self._preparer: Preparer | None = None

    def step(self, batch_size: int = 1) -> bool:
        """Whether it had any work."""
        for consumer in (self.consumer, self.passes):
            # A job that is tried again comes alone, as it may be what killed a worker.
            with consumer.take(batch_size, retries=1, waits=False) as deliveries:
                if deliveries:
                    self._process(consumer, deliveries)
                    return True
        return False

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


def take_turns(preparers: Collection[UploadPreparer], batch_size: int) -> None:
    """A batch for each library, so that none waits for another's backlog. With none, it waits a little for work."""
    had_work = False
    for preparer in preparers:
        try:
            had_work |= preparer.step(batch_size)
        except SketchshapeError as error:  # which may be this library's alone
            log.warning("%s (%r)", error, error.__cause__)
    if not had_work:
        consumers = [consumer for each in preparers for consumer in (each.consumer, each.passes)]
        with reaching_valkey():
            consumers[0].valkey.xread({each.stream: "$" for each in consumers}, 1, BLOCK_MILLISECONDS)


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
    """The writer makes any features that it lacks, if the model has changed since they were made."""
    if job.is_ready and not job.is_listed:
        return _uploaded_draft(job, jobs)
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
