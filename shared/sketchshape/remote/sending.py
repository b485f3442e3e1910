"""Sending commands to a server, where each is a job that is awaited."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

from sketchshape.api.commands import REFUSALS, Command, Outcome, Plan
from sketchshape.api.errors import ConflictError, InputError, SketchshapeError
from sketchshape.api.records import Record
from sketchshape.api.results import Progress
from sketchshape.remote import messages
from sketchshape.remote.commands import from_command
from sketchshape.remote.connection import FINISHED, Connection
from sketchshape.v1 import library_pb2 as pb

FILES_AT_ONCE, JOBS_AT_ONCE = 8, 192  # that are being uploaded, and that are not yet done


def send(connection: Connection, command: Command) -> pb.Job:
    method, request, parts = from_command(command)
    if method not in ("Upload", "Reindex"):
        return connection.call(method, request).job

    def attempt(**options: object) -> pb.Job:
        if method == "Reindex":
            return connection.stub.Reindex(
                (pb.ReindexRequest(chunk=c) for c in messages.to_chunks(parts)), **options
            ).job
        chunks = (pb.UploadRequest(chunk=chunk) for chunk in messages.to_chunks(parts))
        return connection.stub.Upload(chain([pb.UploadRequest(header=request)], chunks), **options).job

    return connection.transfer(attempt)


def apply(connection: Connection, unfinished: dict[str, pb.Job], plans: Iterable[Plan]) -> Iterator[Outcome]:
    """Commands run ahead of the job that is awaited, so that the server has batches to work on.

    A job is awaited only until its entry is listed. If it goes on after that, it is put among the `unfinished`.
    """

    def end(begun: pb.Job | Outcome) -> Outcome:
        return outcome(connection, begun, unfinished=unfinished) if isinstance(begun, pb.Job) else begun

    def begin(plan: Plan) -> pb.Job | Outcome:
        try:
            return made if isinstance(made := plan(), Record) else send(connection, made)
        except REFUSALS as refusal:
            return refusal

    pool, begun = ThreadPoolExecutor(FILES_AT_ONCE), deque[Future[pb.Job | Outcome]]()
    try:
        for plan in plans:
            begun.append(pool.submit(begin, plan))
            if len(begun) >= JOBS_AT_ONCE:
                yield end(begun.popleft().result())
        yield from (end(each.result()) for each in begun)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def outcome(
    connection: Connection, job: pb.Job, progress: Progress | None = None, unfinished: dict[str, pb.Job] | None = None
) -> Outcome:
    try:
        job = connection.finish(job, progress, until_listed=unfinished is not None)
    except REFUSALS as refusal:
        return refusal
    except SketchshapeError as error:
        if type(error) is not SketchshapeError:
            raise
        return InputError(str(error))  # this command failed; the next may not
    if unfinished is not None and job.state not in FINISHED:
        unfinished[job.entry_id] = job
    if job.state == pb.Job.STATE_CANCELLED:
        return ConflictError(f"the entry {job.entry_id!r} was removed for good meanwhile")
    return messages.to_record(job.entry) if job.HasField("entry") else None
