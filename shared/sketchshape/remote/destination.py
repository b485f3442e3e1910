"""A server's side of a sync: each change is a job, which is awaited."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

from google.protobuf.field_mask_pb2 import FieldMask

from sketchshape.api.errors import InputError, LibraryError, NotFoundError, SketchshapeError
from sketchshape.api.filters import Selection
from sketchshape.catalog.layout import Record
from sketchshape.remote import messages
from sketchshape.remote.connection import Connection
from sketchshape.sync.destination import carry_out
from sketchshape.v1 import library_pb2 as pb
from sketchshape.writer.drafts import Draft, Plan

FILES_AT_ONCE, JOBS_AT_ONCE = 8, 192  # that are being uploaded, and that are not yet done
VERIFIED_AT_ONCE = 200

Sent = tuple[Record, pb.Job]


class RemoteDestination:
    """See `sketchshape.sync.destination.Destination`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def find(self, entry_id: str) -> Record:
        request = pb.GetEntryRequest(id=messages.sendable(entry_id))
        return messages.to_record(self.connection.call("GetEntry", request).entry)

    def lookup(self, entry_id: str) -> Record | None:
        try:
            return self.find(entry_id)
        except NotFoundError:
            return None
        except LibraryError:
            if self.damaged([entry_id], thorough=False):  # it counts as absent, as in an embedded library
                return None
            raise

    def records(self, selection: Selection) -> list[Record]:
        request, records = messages.from_selection(selection), list[Record]()
        request.page_size = 1000
        while True:
            page = self.connection.call("ListEntries", request)
            records += map(messages.to_record, page.entries)
            if not page.next_page_token:
                return records
            request.page_token = page.next_page_token

    def damaged(self, entry_ids: Sequence[str], thorough: bool) -> set[str]:
        parts = (entry_ids[start : start + VERIFIED_AT_ONCE] for start in range(0, len(entry_ids), VERIFIED_AT_ONCE))
        requests = (pb.VerifyEntriesRequest(ids=part, thorough=thorough) for part in parts)
        return {each for request in requests for each in self.connection.call("VerifyEntries", request).damaged_ids}

    def apply(self, plans: Iterable[Plan]) -> Iterator[Record | InputError]:
        """Uploads run ahead of the job that is awaited, so that the server has batches to work on."""
        pool, begun = ThreadPoolExecutor(FILES_AT_ONCE), deque[Future[Sent | Record | InputError]]()
        try:
            for plan in plans:
                begun.append(pool.submit(carry_out, plan, self._send))
                if len(begun) >= JOBS_AT_ONCE:
                    yield self._outcome(begun.popleft().result())
            yield from (self._outcome(each.result()) for each in begun)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def delete(self, entry_ids: Sequence[str], undoable: bool = False) -> None:
        requests = [pb.DeleteEntryRequest(id=entry_id, undoable=undoable) for entry_id in entry_ids]
        for job in [self.connection.call("DeleteEntry", request).job for request in requests]:
            self.connection.finish(job)

    def restore(self, entry_id: str) -> Record:
        self.connection.finish(self.connection.call("RestoreEntry", pb.RestoreEntryRequest(id=entry_id)).job)
        return self.find(entry_id)

    def _send(self, draft: Draft) -> Sent:
        parts = messages.mesh_parts(draft.file) if draft.file else {}
        if draft.normal_form is not None:
            parts[pb.Chunk.KIND_RENDER_MESH, ""] = draft.normal_form
        if draft.features:
            parts[pb.Chunk.KIND_FEATURES, ""] = draft.features
        return self._upload(draft.record, parts, draft.generation) if parts else self._relabel(draft)

    def _relabel(self, draft: Draft) -> Sent:
        record = draft.record
        now, before = messages.from_record(record), messages.from_record(draft.before or record)
        changed = [field for field in ("up", "origin") if getattr(now, field) != getattr(before, field)]
        request = pb.UpdateEntryRequest(entry=now, update_mask=FieldMask(paths=["name", "tags", "metadata", *changed]))
        return record, self.connection.call("UpdateEntry", request).job

    def _upload(self, record: Record, parts: messages.Parts, generation: str) -> Sent:
        header = pb.UploadRequest.Header(entry=messages.from_record(record), model_fingerprint=generation)

        def attempt(**options: object) -> pb.Job:
            chunks = (pb.UploadRequest(chunk=chunk) for chunk in messages.to_chunks(parts))
            return self.connection.stub.Upload(chain([pb.UploadRequest(header=header)], chunks), **options).job

        return record, self.connection.transfer(attempt)

    def _outcome(self, sent: Sent | Record | InputError) -> Record | InputError:
        if not isinstance(sent, tuple):
            return sent
        record, job = sent
        try:
            job = self.connection.finish(job)
        except InputError as error:
            return error
        except SketchshapeError as error:
            if type(error) is not SketchshapeError:
                raise
            return InputError(f"{record.files[0]}: {error}")  # this mesh failed; the next may not
        if job.state == pb.Job.STATE_CANCELLED:
            return InputError(f"{record.files[0]}: a later change to its id took the place of this one")
        return messages.to_record(job.entry)
