"""Changes and searches that go on through a fault, and what must hold after it."""

import random
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

from sketchshape import NotFoundError
from sketchshape.remote.connection import FINISHED, Connection
from sketchshape.remote.messages import file_parts, to_chunks
from sketchshape.v1 import library_pb2 as pb
from tests.samples import SKETCHES
from tests.stack import KEY, eventually

CHAIR = SKETCHES / "chair.png"
PATIENCE, OPEN_JOBS, IDS = 240, 3, 6


def upload(connection, entry, data):
    requests = [pb.UploadRequest(header=pb.UploadRequest.Header(entry=entry))]
    requests += [pb.UploadRequest(chunk=chunk) for chunk in to_chunks(file_parts({"": data}))]
    return connection.retry(lambda **options: connection.stub.Upload(iter(requests), **options).job)


class Traffic:
    """It adds, replaces and deletes a few ids through each stack in turn, without waiting for a job's end."""

    def __init__(self, stacks, mode):
        self.connections = [Connection(stack.address, KEY, PATIENCE) for stack in stacks]
        self.mode, self.tag, self.stop = mode, uuid.uuid4().hex, threading.Event()
        self.names, self.jobs, self.searches = {}, [], []  # an id's name is None once it is deleted

    def change(self):
        chance = random.Random(0)
        while not self.stop.is_set():
            number, entry_id = len(self.jobs), f"{self.tag}-{chance.randrange(IDS)}"
            connection = self.connections[number % len(self.connections)]
            if self.names.get(entry_id) and chance.random() < 0.5:
                job, name = connection.call("DeleteEntry", pb.DeleteEntryRequest(id=entry_id)).job, None
            else:
                name = f"change {number}"
                wedge = f"# {self.tag}\nv 0 0 0\nv 2 0 0\nv 0 {1 + number / 8} 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\nf 1 3 4\n"
                entry = pb.Entry(id=entry_id, name=name, file_name="a.obj", tags=[self.tag], up="y")
                job = upload(connection, entry, wedge.encode())
            self.names[entry_id] = name
            self.jobs.append(job)
            eventually(lambda: len(self.jobs) < OPEN_JOBS or self.state(self.jobs[-OPEN_JOBS]) in FINISHED, PATIENCE)

    def search(self):
        """On the bare stub, so that no retry hides a failure."""
        request = pb.SearchRequest(image=CHAIR.read_bytes(), mode=self.mode)
        while not self.stop.wait(0.5):
            connection = self.connections[len(self.searches) % len(self.connections)]
            call = connection.stub.Search.future(request, metadata=connection.metadata, timeout=30)
            self.searches.append(call.code())

    def state(self, job):
        try:
            return self.connections[0].call("GetJob", pb.GetJobRequest(id=job.id)).job.state
        except NotFoundError:  # only Valkey remembers a finished job
            return pb.Job.STATE_DONE

    def flows(self):
        """Wait until new jobs have ended and new searches have succeeded."""
        jobs, searches = len(self.jobs), len(self.searches)
        eventually(lambda: len(self.jobs) > jobs + OPEN_JOBS, PATIENCE)
        eventually(lambda: self.searches[searches:][-2:] == [grpc.StatusCode.OK] * 2, PATIENCE)

    def check(self, library):
        eventually(lambda: all(self.state(job) in FINISHED for job in self.jobs), PATIENCE)
        assert pb.Job.STATE_DEAD not in map(self.state, self.jobs)
        expected = sorted((entry_id, name) for entry_id, name in self.names.items() if name)
        assert sorted((entry.id, entry.name) for entry in library.list(tags=[self.tag])) == expected
        assert sorted((hit.id, hit.name) for hit in library.search(CHAIR, tags=[self.tag])) == expected
        for entry_id, _ in expected:
            library.view(entry_id, size=32)
        passing = {grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED}
        assert set(self.searches) <= passing, Counter(self.searches)


@contextmanager
def traffic_through(*stacks, mode=pb.MODE_FAST):
    """After the body, the service must recover by itself and hold exactly what it acknowledged."""
    traffic = Traffic(stacks, mode)
    with ThreadPoolExecutor(2) as pool:
        running = pool.submit(traffic.change), pool.submit(traffic.search)
        try:
            eventually(lambda: len(traffic.jobs) > OPEN_JOBS or running[0].done(), PATIENCE)
            yield traffic
            traffic.flows()
        finally:
            traffic.stop.set()
            for each in running:
                each.result()
    with stacks[0].connect() as library:
        traffic.check(library)
        library.remove([entry.id for entry in library.list()])
