"""The life of a job, a step at a time, on real MinIO, Valkey and Milvus Lite."""

import json
import threading
import time
import uuid
from dataclasses import replace
from functools import partial

import pytest
from minio import Minio

import sketchshape
from sketchshape import BusyError, LibraryError, Runtime, UnavailableError
from sketchshape.api.commands import Patch, Reindex, Remove, Restore
from sketchshape.api.queries import Drawing, Query, StoredShape
from sketchshape.api.records import hashed
from sketchshape.catalog import layout
from sketchshape.channels.registry import Channels
from sketchshape.models.folder import find_model
from sketchshape.remote.commands import from_command, to_command, to_put
from sketchshape.remote.messages import file_parts
from sketchshape.sketches.reading import read_sketch
from sketchshape.stages.embedder import LocalEmbedder
from sketchshape.stages.local import local_pipeline
from sketchshape.store.s3 import S3Store
from sketchshape.v1 import library_pb2 as pb
from sketchshape.writer.drafts import copy_of
from sketchshape_services.backends import Backends
from sketchshape_services.gateway.dispatching import checked
from sketchshape_services.hosting.served import ServedEngine
from sketchshape_services.ingest.committing import Committer
from sketchshape_services.ingest.fence import FencedStore
from sketchshape_services.ingest.intake import Intake
from sketchshape_services.ingest.preparing import UploadPreparer
from sketchshape_services.settings import ServiceSettings
from tests.damage import harm
from tests.released.test_released import RELEASES
from tests.released.test_upgrade import as_format_1
from tests.samples import SKETCHES, TINY_MODEL, wedges
from tests.stack import eventually

QUEUED, DONE, CANCELLED, DEAD = pb.Job.STATE_QUEUED, pb.Job.STATE_DONE, pb.Job.STATE_CANCELLED, pb.Job.STATE_DEAD
WEDGE = b"v 0 0 0\nv 2 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\n"
TALLER = WEDGE.replace(b"v 0 1 0", b"v 0 3 0")
TAKEOVER = 1


class Service:
    """The gateway's intake, a worker and a writer, with the stages in this process."""

    def __init__(self, settings):
        self.backends, self.stop = Backends(settings), threading.Event()
        self.pipeline = partial(local_pipeline, store=self.backends.store, runtime=Runtime())
        self.engine = ServedEngine(self.backends, self.pipeline)
        self.intake, self.worker, self.writer = Intake(self.backends), self.new_worker(), self.new_writer()

    def new_worker(self):
        return UploadPreparer(self.backends, self.pipeline, self.stop)

    def new_writer(self):
        return Committer(self.backends, self.pipeline, self.stop)

    def upload(self, entry_id, name="a", data=WEDGE, **more):
        header = pb.UploadRequest.Header(entry=pb.Entry(id=entry_id, name=name, file_name="a.obj"), **more)
        return self.submit(to_command(header, file_parts({"": data})))

    def submit(self, command):
        return self.intake.submit(checked(command, self.engine.database, self.intake))

    def settle(self, *jobs):
        def finished():
            self.worker.step()
            self.writer.step()
            states = [self.intake.status(job.id) for job in jobs]
            return all(job.state in (DONE, CANCELLED, DEAD) for job in states) and states

        return eventually(finished)

    def found(self, mode="fast"):
        chair = Drawing(read_sketch(SKETCHES / "chair.png"))
        hits = self.engine.search(Query(subject=chair, match="category", mode=mode))
        return sorted((hit.id, hit.name) for hit in hits)

    def left_over(self):
        return [*self.backends.store.keys("jobs/"), *self.backends.store.keys("uploads/")]


@pytest.fixture
def service(stores, monkeypatch):
    monkeypatch.setattr("sketchshape_services.ingest.consumer.BLOCK_MILLISECONDS", 20)
    limits = {"takeover_seconds": TAKEOVER, "max_attempts": 2, "max_queued_jobs": 5, "model": str(TINY_MODEL)}
    places = {name.lower(): value for name, value in stores.items()}
    made = Service(ServiceSettings(s3_bucket=uuid.uuid4().hex, **places, **limits))
    eventually(lambda: made.writer.lease.held)
    made.writer.step()
    yield made
    made.writer.lease.release()


def states(jobs):
    return [job.state for job in jobs]


def test_done_means_searchable_and_nothing_is_left_over(service):
    job = service.upload("x")
    assert WEDGE in map(service.backends.store.get, service.left_over())
    assert service.found() == []
    [done] = service.settle(job)
    assert (done.state, done.attempts, done.entry.triangles) == (DONE, 1, 3)
    assert (service.found(), service.left_over()) == ([("x", "a")], [])


def test_uploads_in_passes_are_all_listed_first_and_then_hold_up_no_change_and_take_no_room(service):
    def listed(ids):
        jobs = [service.upload(each, data=WEDGE + b"#" + each.encode(), in_passes=True) for each in ids]
        for _ in jobs:
            service.worker.step()
        service.writer.step()
        return jobs

    jobs = listed("abcd") + listed("efgh")  # the queue has room for five
    assert {
        (job.listed, job.state, job.entry.triangles) for job in map(service.intake.status, (j.id for j in jobs))
    } == {(True, pb.Job.STATE_RUNNING, 3)}
    assert (service.found(), service.engine.search(Query(subject=StoredShape("a"))).waiting) == ([], 8)
    changes = service.submit(Patch("h", name="renamed")), service.submit(Remove("g"))
    service.writer.step()
    assert states(service.intake.status(job.id) for job in changes) == [DONE, DONE]
    service.backends.valkey.flushdb()  # the bucket has all that is needed to go on
    service.writer._next_sweep = 0
    assert set(states(service.settle(*jobs))) == {DONE}
    assert (service.found(), service.left_over()) == ([*((each, "a") for each in "abcdef"), ("h", "renamed")], [])


def test_a_removal_for_good_cancels_earlier_adds_and_no_later_one(service):
    jobs = service.upload("x", "early"), service.submit(Remove("x", True)), service.upload("x", "late")
    service.writer.step()  # the delete needs no worker, so it overtakes the first add
    assert states(service.settle(*jobs)) == [CANCELLED, DONE, DONE]
    assert (service.found(), service.left_over()) == ([("x", "late")], [])


def test_the_later_upload_wins_even_if_its_worker_is_quicker(service):
    early, late = service.upload("x", "early"), service.upload("x", "late")
    with service.new_worker().consumer.take(1, retries=1):
        service.worker.step()
        service.writer.step()
        assert service.found() == []
    assert states(service.settle(early, late)) == [DONE, DONE]
    assert service.found() == [("x", "late")]


def test_no_job_takes_the_place_of_an_acknowledged_one(service):
    jobs = service.upload("x"), service.submit(Patch("x", add_tags=("t",))), service.submit(Remove("x"))
    *_, back = service.settle(*jobs, service.submit(Restore("x")))
    assert (states(service.settle(*jobs)), list(back.entry.tags)) == ([DONE] * 3, ["t"])


def test_jobs_that_were_accepted_in_format_2_are_carried_out(service):
    store = service.backends.store
    for key, text in json.loads((RELEASES / "format2/jobs.json").read_text()).items():
        store.put(key, text.encode())
    jobs = [pb.Job(id=job_id) for job_id in service.worker.jobs.ids()]
    assert set(states(service.settle(*jobs))) == {DONE}
    [entry] = (record.entry for record in service.backends.catalog.records())
    assert (entry.id, entry.name, entry.tags, entry.up, entry.triangles) == ("x", "renamed", ("t",), "z", 3)


def test_an_upload_that_is_cancelled_under_its_worker_is_no_fault(service, monkeypatch, caplog):
    def delete_first(*arguments):
        service.submit(Remove("x", for_good=True))
        service.writer.step()
        return real(*arguments)

    real, job = Channels.make, service.upload("x")
    monkeypatch.setattr(Channels, "make", delete_first)
    assert states(service.settle(job)) == [CANCELLED]
    assert (service.found(), service.left_over(), "failed" in caplog.text) == ([], [], False)


def test_a_search_outlives_a_change_of_model_under_it(service, monkeypatch, two_view_model):
    service.settle(service.upload("x"))
    other, encoder = find_model(two_view_model), service.engine.live().pipeline.encoder

    def switch_after(sketches, encode=encoder.encode):
        encoded = encode(sketches)
        assert states(service.settle(service.submit(Reindex(other.files())))) == [DONE]
        return encoded

    monkeypatch.setattr(encoder, "encode", switch_after)
    assert service.found() == [("x", "a")]


def test_a_search_leaves_out_a_hit_that_is_deleted_and_still_in_the_index(service):
    service.settle(service.upload("x"), service.upload("y", data=TALLER))
    service.backends.catalog.write({hashed("x"): None})
    assert service.found() == service.found("refined") == [("y", "a")]


def test_two_uploads_that_reach_the_writer_together_each_report_their_own_entry(service):
    jobs = service.upload("x", "early"), service.upload("x", "late")
    service.worker.step()
    assert [(job.state, job.entry.name) for job in service.settle(*jobs)] == [(DONE, "early"), (DONE, "late")]


def test_a_batch_of_uploads_is_one_change_and_loses_nothing_to_a_bad_one(service):
    log = service.backends.catalog.log
    jobs = service.upload("x"), service.upload("bad", data=b"v 0 0 0"), service.upload("y", data=TALLER)
    before = log.head().number
    service.worker.step(8)
    assert [(job.state, job.attempts) for job in service.settle(*jobs)] == [(DONE, 1), (DEAD, 1), (DONE, 1)]
    assert (service.found(), log.head().number) == ([("x", "a"), ("y", "a")], before + 1)


def test_an_upload_that_is_damaged_on_its_way_to_the_writer_fails_alone(service):
    jobs = service.upload("x"), service.upload("y")
    service.worker.step(8)
    damaged = service.worker.jobs.get(jobs[0].id)
    service.backends.store.put(damaged.ready_key, b"cut short")
    assert states(service.settle(*jobs)) == [DEAD, DONE]
    assert service.found() == [("y", "a")]


@pytest.mark.parametrize("part", ["job", "parts"])
def test_a_job_that_is_damaged_in_the_bucket_is_a_dead_letter_that_says_so(service, part):
    jobs = service.upload("x"), service.upload("y", data=TALLER)
    [key] = [key for key in service.left_over() if jobs[0].id[-17:] in key and part in key]
    harm(service.backends.store, key)
    dead, done = service.settle(*jobs)
    assert (dead.state, "damaged in the bucket" in dead.error, done.state) == (DEAD, True, DONE)


def test_a_job_that_an_earlier_release_prepared_is_prepared_again(service):
    job = service.upload("x")
    service.worker.step()
    service.backends.store.delete(service.worker.jobs.get(job.id).ready_key)
    assert states(service.settle(job)) == [DONE]


def test_an_update_waits_for_the_upload_before_it(service):
    jobs = service.upload("x"), service.submit(Patch("x", name="renamed"))
    service.writer.step()
    assert states(service.settle(*jobs)) == [DONE, DONE]
    assert service.found() == [("x", "renamed")]


def test_an_upload_of_known_content_with_no_id_keeps_its_entry(service):
    service.settle(service.upload("mine", name="kept"))
    [job] = service.settle(service.upload("", name="other"))
    assert (job.entry.id, service.found()) == ("mine", [("mine", "kept")])


def test_a_move_is_refused_if_the_entry_has_become_another_file(service):
    [first] = service.settle(service.upload("x"))
    first.entry.origin.path = b"/moved/a.obj"
    jobs = (
        service.upload("x", data=TALLER),
        service.submit(to_put(pb.UploadRequest.Header(entry=first.entry, labelling="add"), {})),
    )
    assert states(service.settle(*jobs)) == [DONE, DEAD]


def test_the_writer_upgrades_a_library_of_format_1_between_jobs(service):
    service.settle(service.upload("x"))
    as_format_1(catalog := service.backends.catalog)
    service.settle(service.upload("y", data=TALLER))
    eventually(lambda: service.writer.step() or not catalog.needs_upgrade())
    assert [catalog.find(entry_id).entry.size for entry_id in "xy"] == [(2, 1, 1), (2, 3, 1)]


def test_a_job_is_taken_from_a_silent_worker_and_not_from_a_slow_one(service):
    job = service.upload("x")
    with service.new_worker().consumer.take(1, retries=1):
        time.sleep(1.5 * TAKEOVER)
        service.worker.step()
        assert service.intake.status(job.id).attempts == 0
    assert states(service.settle(job)) == [DONE]


def test_a_job_that_is_delivered_twice_is_applied_once(service):
    [job] = service.settle(service.upload("x"))
    service.settle(service.submit(Remove("x")))
    for stream in ("prepare", "commit"):
        service.backends.valkey.xadd(service.intake.queue.key(stream), {"job": job.id})
    service.settle(service.upload("y"))
    assert service.found() == [("y", "a")]


def test_bad_input_is_a_dead_letter_at_once_with_its_cause(service):
    [job] = service.settle(service.upload("x", data=b"v 0 0 0"))
    assert (job.state, job.attempts, job.reason) == (DEAD, 1, pb.ERROR_REASON_INVALID_INPUT)
    assert "a.obj: it has no faces" in job.error


def test_a_fault_is_retried_then_dead_lettered_without_internals_and_can_be_replayed(service, monkeypatch):
    times = []
    with monkeypatch.context() as broken:
        broken.setattr(LocalEmbedder, "embed", lambda *_: times.append(time.monotonic()) or {}["a secret"])
        [job] = service.settle(service.upload("x"))
    assert (job.state, job.attempts, job.reason, len(times)) == (DEAD, 2, pb.ERROR_REASON_INTERNAL, 2)
    assert times[1] - times[0] >= 0.9
    assert "secret" not in job.error
    assert service.intake.queue.dead_letters("", 10) == [job.id]
    assert states(service.settle(service.intake.replay(job.id))) == [DONE]
    assert (service.found(), service.intake.queue.dead_letters("", 10)) == ([("x", "a")], [])


def test_a_replay_cannot_undo_a_later_delete(service):
    [dead] = service.settle(service.upload("x", data=b""))
    service.settle(service.submit(Remove("x")))
    assert (service.intake.status(dead.id).state, service.intake.status(dead.id).error) == (CANCELLED, dead.error)
    with pytest.raises(LibraryError, match="not a dead letter"):
        service.intake.replay(dead.id)


def test_a_job_that_kills_its_workers_ends_as_a_dead_letter(service, monkeypatch):
    def die(*_):
        raise SystemExit

    monkeypatch.setattr(LocalEmbedder, "embed", die)
    job = service.upload("x")
    for _ in range(2):
        with pytest.raises(SystemExit):
            eventually(service.new_worker().step)
    assert "died" in service.settle(job)[0].error


def test_an_outage_of_the_object_store_uses_up_no_attempts(service, store_servers, monkeypatch):
    minio, real, outages = store_servers[0]["minio"], LocalEmbedder.embed, []

    def embed_as_minio_dies(*arguments):
        if len(outages) < 3:
            outages.append(minio.process.kill() or minio.process.wait())
        return real(*arguments)

    monkeypatch.setattr(LocalEmbedder, "embed", embed_as_minio_dies)
    job = service.upload("x")
    for count in (1, 2, 3):
        eventually(lambda count=count: service.worker.step() or len(outages) == count)
        with pytest.raises(UnavailableError):
            service.upload("y")
        minio.revive()
        eventually(lambda: is_up(service))
    [done] = service.settle(job)
    assert (done.state, done.attempts, service.found()) == (DONE, 1, [("x", "a")])


def is_up(service):
    try:
        return service.backends.catalog.generation()
    except UnavailableError:
        return False


def test_the_bucket_alone_restores_the_queue_and_the_index(service):
    service.settle(service.upload("x"))
    job = service.upload("y")
    service.backends.valkey.delete(*service.backends.valkey.keys(service.intake.queue.key("*")))
    service.engine.live().index.drop()
    assert service.intake.status(job.id).state == QUEUED
    assert states(service.settle(job)) == [DONE]
    eventually(lambda: service.writer.step() or service.intake.queue.gauges()["library_entries"] == 2)
    assert service.found() == [("x", "a"), ("y", "a")]


def test_a_second_writer_stands_by_until_the_first_is_gone(service):
    first, job = service.writer, service.submit(Remove("x"))
    service.writer = service.new_writer()
    service.writer.step()
    assert service.intake.status(job.id).state == QUEUED
    first.lease.release()
    assert states(service.settle(job)) == [DONE]
    with pytest.raises(UnavailableError, match="lease"):
        first.catalog.write({"0" * 32: None})
    with pytest.raises(UnavailableError, match="lease"):
        first.engine.live().index.drop()


@pytest.mark.parametrize("frozen_before", ["log/0", "entries/", "log/head"])
def test_the_bucket_refuses_a_writer_that_wakes_in_its_successors_turn(service, monkeypatch, frozen_before):
    service.settle(service.upload("x"))
    stale, real = service.writer, S3Store.put_if
    monkeypatch.setattr(stale.lease, "check", lambda: None)

    def put_once_woken(store, key, data, version):
        if key.startswith(frozen_before) and service.writer is stale:
            stale.lease.release()
            service.writer = service.new_writer()
            service.settle(service.submit(Patch("x", name="newer")))
        return real(store, key, data, version)

    monkeypatch.setattr(S3Store, "put_if", put_once_woken)
    record = stale.catalog.find("x")
    for _ in range(2):
        with pytest.raises(UnavailableError, match="another index writer"):
            stale.catalog.write({record.slot: record.with_entry(name="stale")})
    with pytest.raises(UnavailableError, match="another index writer"):
        stale.store.delete(layout.normal_form_key(record.shape))
    assert (service.found(), service.backends.catalog.find("x").entry.name) == ([("x", "newer")], "newer")
    assert states(service.settle(service.submit(Patch("x", name="last")))) == [DONE]


def test_a_write_that_is_on_its_way_when_another_claims_the_library_does_not_land(service, monkeypatch):
    service.settle(service.upload("x"))
    stale, real, record = service.writer, S3Store.put_if, service.writer.catalog.find("x")

    def put_late(store, key, data, version):
        if b"stale" in data and key.startswith("entries/"):
            FencedStore(store, stale.lease).claim()
        return real(store, key, data, version)

    monkeypatch.setattr(S3Store, "put_if", put_late)
    with pytest.raises(UnavailableError):
        stale.catalog.write({record.slot: record.with_entry(name="stale")})
    assert service.backends.catalog.find("x").entry.name == "a"


def test_an_exports_entries_need_no_worker_and_few_calls_to_the_bucket(service, monkeypatch, tmp_path):
    (source := sketchshape.open(tmp_path / "library", model=TINY_MODEL)).add(wedges(tmp_path / "in", 5))
    catalog, calls, real = source.engine.catalog, [], Minio._url_open
    sent = (
        from_command(replace(copy_of(each, catalog, source.model()), labelling="merge")) for each in catalog.records()
    )
    jobs = [service.submit(to_command(request, parts)) for _, request, parts in sent]
    service.writer._next_upkeep = service.writer._next_sweep = float("inf")
    monkeypatch.setattr(Minio, "_url_open", lambda *given, **named: calls.append(given) or real(*given, **named))
    service.writer.step()
    assert len(calls) <= 12 * len(jobs) + 30
    assert (states(service.intake.status(job.id) for job in jobs), service.left_over()) == ([DONE] * 5, [])


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_new_gateway_starts_from_the_snapshot_and_reads_only_what_changed_since(service, monkeypatch, is_damaged):
    monkeypatch.setattr("sketchshape_services.hosting.served.FEWEST_ENTRIES", 2)
    service.settle(service.upload("x"), service.upload("y", data=TALLER))
    service.writer._next_snapshot = 0
    service.settle(service.upload("z"))
    store, read, real = service.backends.store, [], S3Store.versioned
    [snapshot] = (key for key in store.keys("snapshots/") if key.endswith(".sqlite"))
    if is_damaged:
        store.put(snapshot, store.get(snapshot).replace(b"SQLite format", b"SQLite Format"))
    monkeypatch.setattr(S3Store, "versioned", lambda own, key: read.append(key) or real(own, key))
    service.engine = ServedEngine(service.backends, service.pipeline)
    service.engine.start_from_snapshot()
    assert service.found() == [(each, "a") for each in "xyz"]
    assert sum(key.startswith("entries/") for key in read) == (3 if is_damaged else 1)


def test_a_full_queue_refuses_uploads_and_still_takes_deletes(service):
    for number in range(5):
        service.upload(str(number))
    with pytest.raises(BusyError, match="queue is full"):
        service.upload("one too many")
    assert service.submit(Remove("0")).state == QUEUED
