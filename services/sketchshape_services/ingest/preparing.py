"""An ingest worker: from an upload to a render mesh and features, which wait beside it for the writer."""

import threading
from contextlib import suppress
from functools import partial

from sketchshape.errors import LibraryError, UnavailableError
from sketchshape.geometry.files import MeshFile
from sketchshape.retrieval.engine import Engine
from sketchshape.retrieval.indexing import embed_stored, find_up
from sketchshape.storage import layout
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record
from sketchshape.storage.parcel import Parcel, pack_file
from sketchshape_services.backends import Backends
from sketchshape_services.ingest.consumer import Consumer, Postponed
from sketchshape_services.ingest.jobs import Job, JobStore
from sketchshape_services.ingest.queue import JobQueue
from sketchshape_services.telemetry import timed

MESH, RECORD = "ready-mesh", "ready-record"


def _features(generation: str) -> str:
    return f"ready-features-{generation}"


class Preparer:
    def __init__(self, backends: Backends, engine: Engine, stop: threading.Event) -> None:
        self.catalog, self.store, self.engine = backends.catalog, backends.store, engine
        self.jobs, self.consumer = JobStore(backends.store), Consumer(JobQueue(backends), "prepare", stop)

    def step(self) -> None:
        with self.consumer.take(1) as deliveries, suppress(Postponed):
            for delivery in deliveries:
                job = self.jobs.get(delivery.job_id)
                failure = self.consumer.attempt(delivery, job, partial(self._run, job)) if job else None
                self.consumer.acknowledge(delivery, forward=True, failure=failure)

    def _run(self, job: Job) -> None:
        try:
            self._prepare(job)
        except LibraryError:
            if self.jobs.get(job.id):  # or else a later change has cancelled it, and taken its files
                raise

    def _prepare(self, job: Job) -> None:
        if (live := self.engine.live()) is None:
            raise UnavailableError("the library is not made yet")
        model, record = live.pipeline.model, job.record
        with timed("prepare"):
            file = _uploaded_file(job, self.catalog)
            if job.kind == "import":
                usable = job.detail["generation"] == model.fingerprint
                given = self.store.get(job.upload_key("features")) if usable else None
                parcel = Parcel(record, file, self.catalog.require(job.upload_key("mesh")), given).checked(model.config)
            else:
                assert file
                parcel = pack_file(record, file, partial(find_up, live.pipeline))
        self.store.put(job.upload_key(MESH), parcel.mesh)
        self.store.put(job.upload_key(RECORD), parcel.record.encode())
        features = parcel.features or self.store.get(layout.features_key(model.fingerprint, parcel.record.shape))
        features = features or embed_stored(live.pipeline, parcel.record.shape, job.upload_key(MESH)).encode()
        self.store.put(job.upload_key(_features(model.fingerprint)), features)


def prepared_parcel(job: Job, catalog: Catalog, generation: str) -> Parcel:
    """It has no features if the model has changed since the worker made them."""
    record = Record.decode(catalog.require(job.upload_key(RECORD)))
    file = None if record.linked else _uploaded_file(job, catalog)
    features = catalog.store.get(job.upload_key(_features(generation)))
    return Parcel(record, file, catalog.require(job.upload_key(MESH)), features)


def _uploaded_file(job: Job, catalog: Catalog) -> MeshFile | None:
    if "file-0" not in job.parts:
        return None
    name, *side_files = job.record.files
    data, *others = (catalog.require(job.upload_key(f"file-{n}")) for n in range(1 + len(side_files)))
    return MeshFile(name, data, dict(zip(side_files, others, strict=True)))
