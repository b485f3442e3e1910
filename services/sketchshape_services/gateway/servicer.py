"""The methods of `LibraryService` on one library: messages in, the core or the queue, messages out."""

import io
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import astuple, replace
from typing import cast

from grpc import ServicerContext
from PIL import Image

from sketchshape.api import limits
from sketchshape.api.commands import Command, Patch
from sketchshape.api.errors import BlankSketchError, InputError, LibraryError, ScopeError
from sketchshape.api.files import levels_up
from sketchshape.api.filters import Filter, Order, Slice
from sketchshape.api.options import PrintFormat
from sketchshape.api.results import DuplicateGroup
from sketchshape.catalog.archive import write_archive
from sketchshape.catalog.pairs import read_pair
from sketchshape.catalog.verifying import damaged_entries
from sketchshape.geometry.printing import for_a_slicer
from sketchshape.local.engine import Engine
from sketchshape.remote import messages
from sketchshape.remote.commands import WHOLE, to_command, to_put
from sketchshape.remote.connection import is_over
from sketchshape.sketches.keeping import as_searched, encode_drawing
from sketchshape.v1 import library_pb2 as pb
from sketchshape.v1.library_pb2_grpc import LibraryServiceServicer
from sketchshape_services.gateway.dispatching import Dispatcher, checked
from sketchshape_services.gateway.guard import CALLER
from sketchshape_services.telemetry import QUERY_SECONDS, current_trace, tracing

DEFAULT_PAGE = 100
LONGEST_WAIT_SECONDS, JOB_POLL_SECONDS = 10, 0.05


class LibraryServicer(LibraryServiceServicer):
    """Reads go to the engine, and commands to the dispatcher."""

    def __init__(self, engine: Engine, dispatcher: Dispatcher, max_upload_bytes: int) -> None:
        self.engine, self.catalog, self.database = engine, engine.catalog, engine.database
        self.dispatcher, self.max_upload_bytes = dispatcher, max_upload_bytes

    def Search(self, request: pb.SearchRequest, context: ServicerContext) -> pb.SearchResponse:
        start = time.perf_counter()
        with tracing(current_trace().request_id, "search") as trace:
            query = messages.to_query(request)
            hits = self.engine.search(query)
            response = pb.SearchResponse(hits=map(messages.from_hit, hits), waiting=hits.waiting)
        total = time.perf_counter() - start
        QUERY_SECONDS.labels(query.mode, query.match, CALLER.get().library).observe(total)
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

    def ReadDrawing(self, request: pb.ReadDrawingRequest, context: ServicerContext) -> pb.ReadDrawingResponse:
        with tracing(current_trace().request_id, "search"):
            views = self.engine.read(messages.to_drawing(request.drawing))
        return pb.ReadDrawingResponse(views=map(messages.from_drawing, views))

    def RenderView(self, request: pb.RenderViewRequest, context: ServicerContext) -> pb.RenderViewResponse:
        with tracing(current_trace().request_id, "view"):
            picture = self.engine.view(request.id, messages.to_viewpoint(request))
        Image.fromarray(picture).save(png := io.BytesIO(), "PNG")
        return pb.RenderViewResponse(png=png.getvalue())

    def GetLibrary(self, request: pb.GetLibraryRequest, context: ServicerContext) -> pb.GetLibraryResponse:
        about = self.engine.overview(model := self.dispatcher.model(), self.dispatcher.count())
        named = {"model_name": model.config.name, "model_fingerprint": model.fingerprint}
        return messages.filled(pb.GetLibraryResponse, about, entry_count=about.entries, **named)

    def GetEntry(self, request: pb.GetEntryRequest, context: ServicerContext) -> pb.GetEntryResponse:
        return pb.GetEntryResponse(entry=messages.from_record(self.catalog.find(request.id, or_trash=True)))

    def ListEntries(self, request: pb.ListEntriesRequest, context: ServicerContext) -> pb.ListEntriesResponse:
        size, lookup = _page_size(request.page_size), messages.to_lookup(request)
        if (lookup.shelf != "library" or lookup.sources) and "write" not in CALLER.get().scopes:
            raise ScopeError("this key lacks the write scope, which the trash and a lookup by path need")
        if not re.fullmatch("([0-9a-ftx-]{32,50})?", request.page_token):
            raise InputError("page_token is not one that this server gave")
        if request.order:
            page = self.database.records(lookup, *astuple(Slice(cast(Order, request.order), request.offset, size)))
            return pb.ListEntriesResponse(entries=map(messages.from_record, page), total=self.database.count(lookup))
        records = self.database.records(lookup, most=size + 1, after=request.page_token)
        return pb.ListEntriesResponse(
            entries=map(messages.from_record, records[:size]),
            next_page_token=records[size - 1].place if len(records) > size else "",
        )

    def ListLabels(self, request: pb.ListLabelsRequest, context: ServicerContext) -> pb.ListLabelsResponse:
        kinds, label = vars(self.engine.database.labels()).items(), pb.ListLabelsResponse.Label
        return pb.ListLabelsResponse(
            **{kind: [label(value=v, count=n) for v, n in counts.items()] for kind, counts in kinds}
        )

    def GetPairDrawing(self, request: pb.GetPairDrawingRequest, context: ServicerContext) -> pb.GetPairDrawingResponse:
        return pb.GetPairDrawingResponse(views=map(messages.from_drawing, read_pair(self.database, request.id).views))

    def FindDuplicates(
        self, request: pb.FindDuplicatesRequest, context: ServicerContext
    ) -> Iterator[pb.FindDuplicatesResponse]:
        for found in self.engine.duplicates(messages.to_filter(request, Filter), request.id or None):
            if isinstance(found, DuplicateGroup):
                yield pb.FindDuplicatesResponse(group=pb.DuplicateGroup(**vars(found)))
            else:
                yield pb.FindDuplicatesResponse(steps_done=found[0], steps=found[1])

    def Upload(self, requests: Iterator[pb.UploadRequest], context: ServicerContext) -> pb.UploadResponse:
        first = next(requests, None)
        if first is None or not first.HasField("header"):
            raise InputError("an upload starts with a header")
        self.dispatcher.check_room()
        parts = self._receive((request.chunk for request in requests), context)
        return pb.UploadResponse(job=self._submit(to_command(first.header, parts)))

    def UpdateEntry(self, request: pb.UpdateEntryRequest, context: ServicerContext) -> pb.UpdateEntryResponse:
        paths, patch = set(request.update_mask.paths), to_command(request, {})
        if not paths <= {*WHOLE, "origin"} or not (paths or patch != Patch(request.entry.id)):
            raise InputError(f"give a difference, or an update_mask with one or more of {', '.join(WHOLE)} and origin")
        if isinstance(patch, Patch) and patch.add_pair:
            with tracing(current_trace().request_id, "search"):
                patch = replace(patch, add_pair=(drawing := as_searched(patch.add_pair.views, self.engine.read)))
            encode_drawing(drawing)  # a blank one is refused now, and not as a dead letter
        if "origin" in paths:
            moved = to_put(pb.UploadRequest.Header(entry=request.entry, labelling="add"), {})
            job = self._submit(replace(moved, record=moved.record.without_labels()))
        return pb.UpdateEntryResponse(job=job if patch == Patch(request.entry.id) else self._submit(patch))

    def DeleteEntry(self, request: pb.DeleteEntryRequest, context: ServicerContext) -> pb.DeleteEntryResponse:
        return pb.DeleteEntryResponse(job=self._submit(to_command(request, {})))

    def RestoreEntry(self, request: pb.RestoreEntryRequest, context: ServicerContext) -> pb.RestoreEntryResponse:
        return pb.RestoreEntryResponse(job=self._submit(to_command(request, {})))

    def Reindex(self, requests: Iterator[pb.ReindexRequest], context: ServicerContext) -> pb.ReindexResponse:
        parts = self._receive((request.chunk for request in requests if request.HasField("chunk")), context)
        return pb.ReindexResponse(job=self._submit(to_command(pb.ReindexRequest(), parts)))

    def GetJob(self, request: pb.GetJobRequest, context: ServicerContext) -> pb.GetJobResponse:
        deadline = time.monotonic() + min(request.wait.ToNanoseconds() / 1e9, LONGEST_WAIT_SECONDS)
        while (
            not is_over(job := self.dispatcher.status(request.id), request.until_listed) and time.monotonic() < deadline
        ):
            time.sleep(JOB_POLL_SECONDS)
        return pb.GetJobResponse(job=job)

    def ListDeadLetters(
        self, request: pb.ListDeadLettersRequest, context: ServicerContext
    ) -> pb.ListDeadLettersResponse:
        size = _page_size(request.page_size)
        jobs = self.dispatcher.dead_letters(request.page_token, size + 1)
        return pb.ListDeadLettersResponse(
            jobs=jobs[:size], next_page_token=jobs[size - 1].id if len(jobs) > size else ""
        )

    def ReplayJob(self, request: pb.ReplayJobRequest, context: ServicerContext) -> pb.ReplayJobResponse:
        return pb.ReplayJobResponse(job=self.dispatcher.replay(request.id))

    def Download(self, request: pb.DownloadRequest, context: ServicerContext) -> Iterator[pb.DownloadResponse]:
        record = self.catalog.find(request.id, or_trash=True)
        if record.linked:
            raise LibraryError(f"{record.entry.name} was linked, so the server has no copy of it")
        wanted = {name: its for name, its in record.attachments.items() if request.above or not levels_up(name)}
        file = self.catalog.original(replace(record, attachments=wanted if request.attachments else {}))
        file = for_a_slicer(file, record, cast(PrintFormat, request.format)) if request.format else file
        for chunk in messages.to_chunks(messages.mesh_parts(file)):
            yield pb.DownloadResponse(chunk=chunk)

    def Export(self, request: pb.ExportRequest, context: ServicerContext) -> Iterator[pb.ExportResponse]:
        with tempfile.TemporaryFile() as file:
            write_archive(self.catalog, self.dispatcher.model(), file)
            file.seek(0)
            while data := file.read(messages.CHUNK_BYTES):
                yield pb.ExportResponse(data=data)

    def Check(self, request: pb.CheckRequest, context: ServicerContext) -> pb.CheckResponse:
        return pb.CheckResponse(job=self._submit(to_command(request, {})))

    def VerifyEntries(self, request: pb.VerifyEntriesRequest, context: ServicerContext) -> pb.VerifyEntriesResponse:
        limits.check_count("the number of ids", len(request.ids), 0, 1 if request.thorough else limits.MAX_PAGE)
        return pb.VerifyEntriesResponse(damaged_ids=damaged_entries(self.catalog, request.ids, request.thorough))

    def ListHistory(self, request: pb.ListHistoryRequest, context: ServicerContext) -> pb.ListHistoryResponse:
        part = Slice("name", request.offset, _page_size(request.page_size))
        events = self.database.history(request.id, part.offset, part.count)
        return pb.ListHistoryResponse(events=(messages.filled(pb.Event, event) for event in events))

    def _submit(self, command: Command) -> pb.Job:
        return self.dispatcher.submit(replace(checked(command, self.database, self.dispatcher), by=CALLER.get().name))

    def _receive(self, chunks: Iterator[pb.Chunk], context: ServicerContext) -> messages.Parts:
        parts = messages.from_chunks(chunks, self.max_upload_bytes)
        if not context.is_active():  # a broken stream can look like one that ended
            raise InputError("the upload was cut off")
        return parts


def _page_size(asked: int) -> int:
    return limits.check_count("page_size", asked or DEFAULT_PAGE, 1, limits.MAX_PAGE)
