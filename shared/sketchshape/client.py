"""A library on a server."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np
from PIL import Image

from sketchshape.api.errors import LibraryError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Order, Selection
from sketchshape.api.options import Repair
from sketchshape.api.queries import Query, Viewpoint
from sketchshape.api.results import Damage, DuplicateGroup, Hit, Labels, Overview, Page, Progress
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import live_model
from sketchshape.catalog.layout import Record
from sketchshape.library import Library, PathLike
from sketchshape.models.folder import Model, find_model
from sketchshape.remote import messages
from sketchshape.remote.connection import Connection
from sketchshape.remote.destination import RemoteDestination
from sketchshape.sketches.normal import Picture
from sketchshape.v1 import library_pb2 as pb


class RemoteLibrary(Library):
    """Each operation is a call to a gateway, and each change a job that is awaited."""

    def __init__(self, connection: Connection, follows_links: bool = True) -> None:
        self._follows_links = follows_links
        self._connection, self._remote = connection, RemoteDestination(connection)

    def reindex(self, model: PathLike | None = None, *, progress: Progress | None = None) -> None:
        self._reindex(None if model is None else find_model(model), progress)

    def count(self) -> int:
        return int(self._connection.call("GetLibrary", pb.GetLibraryRequest()).entry_count)

    def labels(self) -> Labels:
        found = self._connection.call("ListLabels", pb.ListLabelsRequest())
        return Labels(
            *({label.value: label.count for label in kind} for kind in (found.folders, found.tags, found.words))
        )

    def overview(self) -> Overview:
        about = self._connection.call("GetLibrary", pb.GetLibraryRequest())
        return Overview(about.entry_count, about.revision, about.reads_words, about.refines, about.takes_photos)

    def _browse(self, selection: Selection, order: Order, offset: int, count: int) -> Page:
        request = messages.from_selection(selection)
        request.order, request.offset, request.page_size = order, offset, count
        page = self._connection.call("ListEntries", request)
        return Page([messages.to_record(entry).entry for entry in page.entries], page.total)

    def close(self) -> None:
        self._connection.channel.close()

    @contextmanager
    def _destination(self, changing: bool, like: Catalog | None = None) -> Iterator[RemoteDestination]:
        if like:
            is_empty = not self._connection.call("ListEntries", pb.ListEntriesRequest(page_size=1)).entries
            served = self._connection.call("GetLibrary", pb.GetLibraryRequest()).model_fingerprint
            if is_empty and served != like.generation():
                self._reindex(live_model(like), None)
        yield self._remote

    def _reindex(self, model: Model | None, progress: Progress | None) -> None:
        parts = messages.file_parts(model.files() if model else {})

        def attempt(**options: object) -> pb.Job:
            requests = (pb.ReindexRequest(chunk=chunk) for chunk in messages.to_chunks(parts))
            return self._connection.stub.Reindex(requests, **options).job

        if self._connection.finish(self._connection.transfer(attempt), progress).state == pb.Job.STATE_CANCELLED:
            raise LibraryError("a later reindex took the place of this one")

    def _check(self, repair: Repair, progress: Progress | None) -> list[Damage]:
        request = pb.CheckRequest(rebuild=repair != "nothing", set_aside=repair == "set aside")
        job = self._connection.finish(self._connection.call("Check", request).job, progress)
        return list(map(messages.to_damage, job.damage))

    def _takes_photos(self) -> bool:
        return bool(self._connection.call("GetLibrary", pb.GetLibraryRequest()).takes_photos)

    def _export(self, stream: BinaryIO) -> None:
        def attempt(**options: object) -> None:
            stream.seek(0)
            stream.truncate()
            stream.writelines(piece.data for piece in self._connection.stub.Export(pb.ExportRequest(), **options))

        self._connection.transfer(attempt)

    def _find(self, id: str) -> Record:
        return self._remote.find(id)

    def _search(self, query: Query) -> list[Hit]:
        return list(map(messages.to_hit, self._connection.call("Search", messages.from_query(query)).hits))

    def _duplicates(self, selection: Selection, of: str | None, progress: Progress | None) -> list[DuplicateGroup]:
        def attempt(**options: object) -> list[DuplicateGroup]:
            request, groups = pb.FindDuplicatesRequest(**messages.filter_fields(selection), id=of), []
            for response in self._connection.stub.FindDuplicates(request, **options):
                if response.HasField("group"):
                    groups.append(messages.to_group(response.group))
                elif progress:
                    progress(response.steps_done, response.steps)
            return groups

        return self._connection.transfer(attempt)

    def _view(self, id: str, viewpoint: Viewpoint) -> Picture:
        response = self._connection.call("RenderView", messages.from_viewpoint(id, viewpoint))
        return np.asarray(Image.open(io.BytesIO(response.png)))

    def _original(self, record: Record) -> MeshFile:
        def attempt(**options: object) -> messages.Parts:
            pieces = self._connection.stub.Download(pb.DownloadRequest(id=record.entry.id, attachments=True), **options)
            return messages.from_chunks(piece.chunk for piece in pieces)

        file = messages.to_mesh_file(record.files[0], self._connection.transfer(attempt))
        expected = record.entry.digest, sorted(record.files[1:]), record.present_attachments
        if (file.digest, sorted(file.side_files), file.attachment_digests) != expected:
            raise LibraryError(f"{record.entry.name} changed while it was downloaded; try again")
        return file
