"""A library on a server."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import numpy as np
from PIL import Image

from sketchshape.api.commands import LibraryCommand, Reindex
from sketchshape.api.errors import LibraryError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Filter, Lookup, Slice
from sketchshape.api.limits import check_id
from sketchshape.api.queries import Drawing, Query, Viewpoint
from sketchshape.api.records import Record
from sketchshape.api.results import Damage, DuplicateGroup, Event, Hits, Labels, Overview, Page, Progress
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import live_model
from sketchshape.library import Library
from sketchshape.remote import messages, sending
from sketchshape.remote.connection import Connection
from sketchshape.sketches.keeping import joined
from sketchshape.sketches.normal import Picture
from sketchshape.sync.incoming import Apply
from sketchshape.sync.reporting import Fates
from sketchshape.v1 import library_pb2 as pb

VERIFIED_AT_ONCE, STEP_SECONDS = 200, 1


class RemoteLibrary(Library):
    """Each operation is a call to a gateway, and each command a job that is awaited."""

    def __init__(self, connection: Connection, follows_links: bool = True) -> None:
        self._connection, self._call, self._follows_links = connection, connection.call, follows_links
        self._unfinished: dict[str, pb.Job] = {}  # by the ids of entries that are only listed

    def labels(self) -> Labels:
        found = self._call("ListLabels", pb.ListLabelsRequest())
        kinds = found.folders, found.tags, found.words, found.colours
        return Labels(*({label.value: label.count for label in kind} for kind in kinds))

    def overview(self) -> Overview:
        about = self._call("GetLibrary", pb.GetLibraryRequest())
        return messages.plain(Overview, about, entries=about.entry_count)

    def pair_drawing(self, pair_id: str) -> Drawing:
        found = self._call("GetPairDrawing", pb.GetPairDrawingRequest(id=check_id(pair_id)))
        return joined(list(map(messages.to_drawing, found.views)))

    def close(self) -> None:
        self._connection.channel.close()

    @contextmanager
    def _changing(self, like: Catalog | None = None) -> Iterator[Apply]:
        if like and (theirs := live_model(like)):
            is_empty = not self._call("ListEntries", pb.ListEntriesRequest(page_size=1)).entries
            if is_empty and self._call("GetLibrary", pb.GetLibraryRequest()).model_fingerprint != theirs.fingerprint:
                self._run(Reindex(theirs.files()), None)
        yield partial(sending.apply, self._connection, self._unfinished)

    def _run(self, command: LibraryCommand, progress: Progress | None) -> list[Damage]:
        job = self._connection.finish(sending.send(self._connection, command), progress)
        if job.state == pb.Job.STATE_CANCELLED:
            raise LibraryError("a later reindex took the place of this one")
        return [messages.plain(Damage, damage) for damage in job.damage]

    def _follow(self, ids: Sequence[str], on_step: Callable[[], None]) -> Fates:
        told = time.monotonic()

        def step(*_: object) -> None:
            nonlocal told
            if time.monotonic() > told + STEP_SECONDS:
                on_step()
                told = time.monotonic()

        for entry_id in ids:
            job = self._unfinished.get(entry_id)  # unless another thread has seen it end
            yield entry_id, sending.outcome(self._connection, job, step) if job else self._inventory.entry(entry_id)
            self._leave([entry_id])
            step()

    def _leave(self, ids: Sequence[str]) -> None:
        for entry_id in ids:
            self._unfinished.pop(entry_id, None)

    def _takes_photos(self) -> bool:
        return self.overview().takes_photos

    def _export(self, stream: BinaryIO) -> None:
        def attempt(**options: object) -> None:
            stream.seek(0)
            stream.truncate()
            stream.writelines(piece.data for piece in self._connection.stub.Export(pb.ExportRequest(), **options))

        self._connection.transfer(attempt)

    def _find(self, id: str) -> Record:
        return messages.to_record(self._call("GetEntry", pb.GetEntryRequest(id=messages.sendable(id))).entry)

    def _records(self, lookup: Lookup) -> list[Record]:
        request, records = messages.from_filter(pb.ListEntriesRequest, lookup, page_size=1000), list[Record]()
        while True:
            page = self._call("ListEntries", request)
            records += map(messages.to_record, page.entries)
            if not page.next_page_token:
                return records
            request.page_token = page.next_page_token

    def _history(self, id: str, offset: int, count: int) -> list[Event]:
        request = pb.ListHistoryRequest(id=messages.sendable(id), offset=offset, page_size=count)
        return [messages.plain(Event, event) for event in self._call("ListHistory", request).events]

    def _damaged(self, ids: Sequence[str], thorough: bool) -> set[str]:
        parts = (ids[start : start + VERIFIED_AT_ONCE] for start in range(0, len(ids), VERIFIED_AT_ONCE))
        requests = (pb.VerifyEntriesRequest(ids=part, thorough=thorough) for part in parts)
        return {each for request in requests for each in self._call("VerifyEntries", request).damaged_ids}

    def _search(self, query: Query) -> Hits:
        found = self._call("Search", messages.from_query(query))
        return Hits(map(messages.to_hit, found.hits), found.waiting)

    def _read(self, drawing: Drawing) -> list[Drawing]:
        request = pb.ReadDrawingRequest(drawing=messages.from_drawing(drawing))
        return list(map(messages.to_drawing, self._call("ReadDrawing", request).views))

    def _browse(self, lookup: Lookup, part: Slice) -> Page:
        wanted = {"order": part.order, "offset": part.offset, "page_size": part.count}
        page = self._call("ListEntries", messages.from_filter(pb.ListEntriesRequest, lookup, **wanted))
        return Page([messages.to_record(entry).entry for entry in page.entries], page.total)

    def _duplicates(self, wanted: Filter, of: str | None, progress: Progress) -> list[DuplicateGroup]:
        def attempt(**options: object) -> list[DuplicateGroup]:
            request, groups = messages.from_filter(pb.FindDuplicatesRequest, wanted, id=of), []
            for response in self._connection.stub.FindDuplicates(request, **options):
                if response.HasField("group"):
                    groups.append(messages.plain(DuplicateGroup, response.group))
                else:
                    progress(response.steps_done, response.steps)
            return groups

        return self._connection.transfer(attempt)

    def _view(self, id: str, viewpoint: Viewpoint) -> Picture:
        response = self._call("RenderView", messages.from_viewpoint(id, viewpoint))
        return np.asarray(Image.open(io.BytesIO(response.png)))

    def _original(self, record: Record) -> MeshFile:
        def attempt(**options: object) -> messages.Parts:
            request = pb.DownloadRequest(
                id=record.place if record.fate else record.entry.id, attachments=True, above=True
            )
            return messages.from_chunks(piece.chunk for piece in self._connection.stub.Download(request, **options))

        file = messages.to_mesh_file(record.files[0], self._connection.transfer(attempt))
        expected = record.entry.digest, sorted(record.files[1:]), record.present_attachments
        if (file.digest, sorted(file.side_files), file.attachment_digests) != expected:
            raise LibraryError(f"{record.entry.name} changed while it was downloaded; try again")
        return file
