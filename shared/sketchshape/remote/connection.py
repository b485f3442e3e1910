"""Calls to a server, with a key, deadlines and retries."""

import copy
import random
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

import grpc
from google.protobuf.duration_pb2 import Duration

from sketchshape.api.errors import BusyError, InputError, UnavailableError
from sketchshape.api.limits import check_library_name
from sketchshape.api.results import Progress
from sketchshape.remote.failures import from_rpc_error, to_error
from sketchshape.v1 import library_pb2 as pb
from sketchshape.v1.library_pb2_grpc import LibraryServiceStub

T = TypeVar("T")
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2  # seconds between attempts
TRANSFER_SECONDS = 3600  # the deadline of a call that moves files
JOB_POLL_SECONDS = 2
FINISHED = (pb.Job.STATE_DONE, pb.Job.STATE_CANCELLED, pb.Job.STATE_DEAD)
LIBRARY_HEADER = "sketchshape-library"
KEEPALIVE_SECONDS = 45  # load balancers commonly drop a connection after 60 idle ones
OPTIONS = [
    ("grpc.max_receive_message_length", 256 << 20),  # 10,000 hits, each with its metadata
    ("grpc.max_reconnect_backoff_ms", 1000 * LONGEST_PAUSE),
]


def keepalive() -> list[tuple[str, int]]:
    """The options of either end. It pings an idle connection, and gives up one that does not answer."""
    third = int(1000 * KEEPALIVE_SECONDS / 3)
    return [
        ("grpc.keepalive_time_ms", 3 * third),
        ("grpc.keepalive_timeout_ms", third),
        ("grpc.http2.ping_timeout_ms", third),
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.http2.min_ping_interval_without_data_ms", third),  # that a server puts up with
    ]


def is_over(job: pb.Job, until_listed: bool) -> bool:
    return job.state in FINISHED or (until_listed and job.listed)


def _metadata(api_key: str | None, library: str | None) -> list[tuple[str, str]]:
    if api_key and not (api_key.isascii() and api_key.strip().isprintable()):
        raise InputError("the API key holds characters that no key has; copy it again")
    key = [("authorization", f"Bearer {api_key.strip()}")] if api_key else []
    return key if library is None else [*key, (LIBRARY_HEADER, check_library_name(library))]


class Connection:
    def __init__(self, address: str, api_key: str | None, timeout: float) -> None:
        """The address may end in a slash and a library's name."""
        named = re.fullmatch(r"(https?://[^/]+|[^/]+:\d+|[\w.-]+)/(.*)", address)
        address, library = (named[1], named[2] or None) if named else (address, None)
        self.address, self.timeout, self.metadata = address, timeout, _metadata(api_key, library)
        options = OPTIONS + keepalive()
        if address.startswith("https://"):
            self.channel = grpc.secure_channel(
                address.removeprefix("https://"), grpc.ssl_channel_credentials(), options
            )
        else:
            self.channel = grpc.insecure_channel(address.removeprefix("http://"), options)
        self.stub = LibraryServiceStub(self.channel)

    def with_key(self, api_key: str | None, library: str) -> "Connection":
        """The same channel, for another caller or library."""
        other = copy.copy(self)
        other.metadata = _metadata(api_key, library)
        return other

    def call(self, method: str, request: object) -> Any:
        """A call with one request and one response."""
        return self.retry(lambda **options: getattr(self.stub, method)(request, **options))

    def transfer(self, attempt: Callable[..., T]) -> T:
        """A call that streams. `attempt` passes its keyword arguments on, and may run more than once."""
        return self.retry(lambda **options: attempt(**options | {"timeout": TRANSFER_SECONDS}))

    def retry(self, attempt: Callable[..., T]) -> T:
        """Every method can be repeated: a second job for the same change ends in the same state."""
        deadline, pause = time.monotonic() + self.timeout, FIRST_PAUSE
        while True:
            try:
                return attempt(metadata=self.metadata, timeout=deadline - time.monotonic())
            except grpc.RpcError as failure:
                error = from_rpc_error(failure, self.address)
            if not isinstance(error, UnavailableError | BusyError) or time.monotonic() + 2 * pause > deadline:
                raise error
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, LONGEST_PAUSE)

    def finish(self, job: pb.Job, progress: Progress | None = None, until_listed: bool = False) -> pb.Job:
        """Wait for a job while the server answers. A dead letter raises its error, even once it is cancelled."""
        wait = Duration()
        wait.FromNanoseconds(int(1e9 * min(JOB_POLL_SECONDS, self.timeout / 2)))
        while not is_over(job, until_listed):
            job = self.call("GetJob", pb.GetJobRequest(id=job.id, wait=wait, until_listed=until_listed)).job
            if progress and (job.steps or job.listed):
                progress(job.steps_done, job.steps)
        if job.state == pb.Job.STATE_DEAD or (job.state == pb.Job.STATE_CANCELLED and job.reason):
            raise to_error(job.reason, job.error)
        return job
