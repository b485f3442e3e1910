"""A server's side of a sync: each change is a job, which is awaited."""

from collections.abc import Iterator, Sequence
from itertools import chain

from google.protobuf.field_mask_pb2 import FieldMask

from sketchshape.errors import InputError, NotFoundError, SketchshapeError
from sketchshape.geometry.files import MeshFile
from sketchshape.remote import messages
from sketchshape.remote.connection import Connection
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record
from sketchshape.storage.parcel import pack_stored
from sketchshape.v1 import library_pb2 as pb


class RemoteDestination:
    """See `sketchshape.syncing.Destination`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def find(self, entry_id: str) -> Record:
        sendable = entry_id.encode(errors="replace").decode()
        return messages.to_record(self.connection.call("GetEntry", pb.GetEntryRequest(id=sendable)).entry)

    def lookup(self, entry_id: str) -> Record | None:
        try:
            return self.find(entry_id)
        except NotFoundError:
            return None

    def records(self) -> Iterator[Record]:
        request = pb.ListEntriesRequest(page_size=1000)
        while True:
            page = self.connection.call("ListEntries", request)
            yield from map(messages.to_record, page.entries)
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def put(self, record: Record, file: MeshFile | None) -> Record:
        if file:
            return self._upload(record, messages.mesh_parts(file), "")
        mask = FieldMask(paths=["name", "tags", "metadata"])
        request = pb.UpdateEntryRequest(entry=messages.from_record(record), update_mask=mask)
        return self._outcome(record, self.connection.call("UpdateEntry", request).job)

    def copy(self, record: Record, other: Catalog) -> None:
        generation = str(other.generation())
        parcel = pack_stored(record, other, generation)
        parts = messages.mesh_parts(parcel.file) if parcel.file else {}
        parts[pb.Chunk.KIND_RENDER_MESH, ""] = parcel.mesh
        if parcel.features:
            parts[pb.Chunk.KIND_FEATURES, ""] = parcel.features
        self._upload(record, parts, generation)

    def delete(self, entry_ids: Sequence[str]) -> None:
        for job in [self.connection.call("DeleteEntry", pb.DeleteEntryRequest(id=id)).job for id in entry_ids]:
            self.connection.finish(job)

    def _upload(self, record: Record, parts: messages.Parts, generation: str) -> Record:
        header = pb.UploadRequest.Header(entry=messages.from_record(record), model_fingerprint=generation)

        def attempt(**options: object) -> pb.Job:
            chunks = (pb.UploadRequest(chunk=chunk) for chunk in messages.to_chunks(parts))
            return self.connection.stub.Upload(chain([pb.UploadRequest(header=header)], chunks), **options).job

        return self._outcome(record, self.connection.transfer(attempt))

    def _outcome(self, record: Record, job: pb.Job) -> Record:
        try:
            job = self.connection.finish(job)
        except SketchshapeError as error:
            if type(error) is not SketchshapeError:
                raise
            raise InputError(f"{record.files[0]}: {error}") from None  # this mesh failed; the next may not
        if job.state == pb.Job.STATE_CANCELLED:
            raise InputError(f"{record.files[0]}: a later change to its id took the place of this one")
        return messages.to_record(job.entry)
