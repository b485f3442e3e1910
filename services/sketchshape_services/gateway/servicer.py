"""The methods of `LibraryService`: messages in, the core or the queue, messages out."""

import io
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from grpc import ServicerContext
from PIL import Image

from sketchshape.api import limits
from sketchshape.api.errors import BlankSketchError, InputError, LibraryError
from sketchshape.api.filters import Order
from sketchshape.api.options import Repair
from sketchshape.api.results import DuplicateGroup
from sketchshape.catalog.archive import write_archive
from sketchshape.catalog.verifying import damaged_entries
from sketchshape.local.engine import Engine
from sketchshape.remote import messages
from sketchshape.remote.connection import FINISHED
from sketchshape.v1 import library_pb2 as pb
from sketchshape.v1.library_pb2_grpc import LibraryServiceServicer
from sketchshape_services.gateway.changes import Changes
from sketchshape_services.telemetry import QUERY_SECONDS, current_trace, tracing

DEFAULT_PAGE = 100
LONGEST_WAIT_SECONDS, JOB_POLL_SECONDS = 10, 0.05


class LibraryServicer(LibraryServiceServicer):
    """Reads go to the engine, and changes to whatever carries them out."""

    def __init__(self, engine: Engine, changes: Changes, max_upload_bytes: int) -> None:
        self.engine, self.catalog, self.changes, self.max_upload_bytes = (
            engine,
            engine.catalog,
            changes,
            max_upload_bytes,
        )

    def Search(self, request: pb.SearchRequest, context: ServicerContext) -> pb.SearchResponse:
        start = time.perf_counter()
        with tracing(current_trace().request_id, "search") as trace:
            query = messages.to_query(request)
            response = pb.SearchResponse(hits=map(messages.from_hit, self.engine.search(query)))
        total = time.perf_counter() - start
        QUERY_SECONDS.labels(query.mode, query.match).observe(total)
        for stage, seconds in (trace.seconds | {"total": total}).items():
            response.timings[stage].FromNanoseconds(int(1e9 * seconds))
        return response

    def StreamSearch(
        self, requests: Iterator[pb.StreamSearchRequest], context: ServicerContext
    ) -> Iterator[pb.StreamSearchResponse]:
        for request in requests:  # the guard has dropped those that were overtaken
            try:
                yield pb.StreamSearchResponse(sequence=request.sequence, result=self.Search(request.search, context))
            except BlankSketchError:  # the canvas was cleared
                yield pb.StreamSearchResponse(sequence=request.sequence, result=pb.SearchResponse())

    def RenderView(self, request: pb.RenderViewRequest, context: ServicerContext) -> pb.RenderViewResponse:
        with tracing(current_trace().request_id, "view"):
            picture = self.engine.view(request.id, messages.to_viewpoint(request))
        Image.fromarray(picture).save(png := io.BytesIO(), "PNG")
        return pb.RenderViewResponse(png=png.getvalue())

    def GetLibrary(self, request: pb.GetLibraryRequest, context: ServicerContext) -> pb.GetLibraryResponse:
        about = self.engine.overview(model := self.changes.model(), self.changes.count())
        return pb.GetLibraryResponse(
            model_name=model.config.name,
            model_fingerprint=model.fingerprint,
            entry_count=about.entries,
            takes_photos=about.takes_photos,
            revision=about.revision,
            reads_words=about.reads_words,
            refines=about.refines,
        )

    def GetEntry(self, request: pb.GetEntryRequest, context: ServicerContext) -> pb.GetEntryResponse:
        return pb.GetEntryResponse(entry=messages.from_record(self.catalog.find(request.id)))

    def ListEntries(self, request: pb.ListEntriesRequest, context: ServicerContext) -> pb.ListEntriesResponse:
        size, selection = _page_size(request.page_size), messages.to_selection(request)
        if not re.fullmatch("([0-9a-f]{32})?", request.page_token):
            raise InputError("page_token is not one that this server gave")
        if request.order:
            limits.check_choice("order", request.order, Order)
            offset = limits.check_count("offset", request.offset, 0, 1 << 40)
            page = self.engine.database.records(selection, cast(Order, request.order), offset, size)
            return pb.ListEntriesResponse(
                entries=map(messages.from_record, page), total=self.engine.database.count(selection)
            )
        records = self.engine.database.records(selection, most=size + 1, after=request.page_token)
        return pb.ListEntriesResponse(
            entries=map(messages.from_record, records[:size]),
            next_page_token=records[size - 1].slot if len(records) > size else "",
        )

    def ListLabels(self, request: pb.ListLabelsRequest, context: ServicerContext) -> pb.ListLabelsResponse:
        kinds, label = vars(self.engine.database.labels()).items(), pb.ListLabelsResponse.Label
        return pb.ListLabelsResponse(
            **{kind: [label(value=v, count=n) for v, n in counts.items()] for kind, counts in kinds}
        )

    def FindDuplicates(
        self, request: pb.FindDuplicatesRequest, context: ServicerContext
    ) -> Iterator[pb.FindDuplicatesResponse]:
        for found in self.engine.duplicates(messages.to_filter(request), request.id or None):
            if isinstance(found, DuplicateGroup):
                yield pb.FindDuplicatesResponse(group=pb.DuplicateGroup(**vars(found)))
            else:
                yield pb.FindDuplicatesResponse(steps_done=found[0], steps=found[1])

    def Upload(self, requests: Iterator[pb.UploadRequest], context: ServicerContext) -> pb.UploadResponse:
        first = next(requests, None)
        if first is None or not first.HasField("header"):
            raise InputError("an upload starts with a header")
        self.changes.check_room()
        parts = self._receive((request.chunk for request in requests), context)
        return pb.UploadResponse(job=self.changes.upload(first.header, parts))

    def UpdateEntry(self, request: pb.UpdateEntryRequest, context: ServicerContext) -> pb.UpdateEntryResponse:
        return pb.UpdateEntryResponse(job=self.changes.update(request.entry, list(request.update_mask.paths)))

    def DeleteEntry(self, request: pb.DeleteEntryRequest, context: ServicerContext) -> pb.DeleteEntryResponse:
        return pb.DeleteEntryResponse(job=self.changes.delete(request.id, request.undoable))

    def RestoreEntry(self, request: pb.RestoreEntryRequest, context: ServicerContext) -> pb.RestoreEntryResponse:
        return pb.RestoreEntryResponse(job=self.changes.restore(request.id))

    def Reindex(self, requests: Iterator[pb.ReindexRequest], context: ServicerContext) -> pb.ReindexResponse:
        parts = self._receive((request.chunk for request in requests if request.HasField("chunk")), context)
        return pb.ReindexResponse(job=self.changes.reindex({name: data for (_, name), data in parts.items()}))

    def GetJob(self, request: pb.GetJobRequest, context: ServicerContext) -> pb.GetJobResponse:
        deadline = time.monotonic() + min(request.wait.ToNanoseconds() / 1e9, LONGEST_WAIT_SECONDS)
        while (job := self.changes.status(request.id)).state not in FINISHED and time.monotonic() < deadline:
            time.sleep(JOB_POLL_SECONDS)
        return pb.GetJobResponse(job=job)

    def ListDeadLetters(
        self, request: pb.ListDeadLettersRequest, context: ServicerContext
    ) -> pb.ListDeadLettersResponse:
        size = _page_size(request.page_size)
        jobs = self.changes.dead_letters(request.page_token, size + 1)
        return pb.ListDeadLettersResponse(
            jobs=jobs[:size], next_page_token=jobs[size - 1].id if len(jobs) > size else ""
        )

    def ReplayJob(self, request: pb.ReplayJobRequest, context: ServicerContext) -> pb.ReplayJobResponse:
        return pb.ReplayJobResponse(job=self.changes.replay(request.id))

    def Download(self, request: pb.DownloadRequest, context: ServicerContext) -> Iterator[pb.DownloadResponse]:
        record = self.catalog.find(request.id)
        if record.linked:
            raise LibraryError(f"{record.entry.name} was linked, so the server has no copy of it")
        file = self.catalog.original(record if request.attachments else replace(record, attachments={}))
        for chunk in messages.to_chunks(messages.mesh_parts(file)):
            yield pb.DownloadResponse(chunk=chunk)

    def Export(self, request: pb.ExportRequest, context: ServicerContext) -> Iterator[pb.ExportResponse]:
        with tempfile.TemporaryFile() as file:
            model = self.changes.model()
            write_archive(self.catalog, model.fingerprint, model.files(), file)
            file.seek(0)
            while data := file.read(messages.CHUNK_BYTES):
                yield pb.ExportResponse(data=data)

    def Check(self, request: pb.CheckRequest, context: ServicerContext) -> pb.CheckResponse:
        repair: Repair = "set aside" if request.set_aside else "rebuild" if request.rebuild else "nothing"
        return pb.CheckResponse(job=self.changes.check(repair))

    def VerifyEntries(self, request: pb.VerifyEntriesRequest, context: ServicerContext) -> pb.VerifyEntriesResponse:
        limits.check_count("the number of ids", len(request.ids), 0, 1 if request.thorough else limits.MAX_PAGE)
        return pb.VerifyEntriesResponse(damaged_ids=damaged_entries(self.catalog, request.ids, request.thorough))

    def _receive(self, chunks: Iterator[pb.Chunk], context: ServicerContext) -> messages.Parts:
        parts = messages.from_chunks(chunks, self.max_upload_bytes)
        if not context.is_active():  # a broken stream can look like one that ended
            raise InputError("the upload was cut off")
        return parts


def _page_size(asked: int) -> int:
    return limits.check_count("page_size", asked or DEFAULT_PAGE, 1, limits.MAX_PAGE)
