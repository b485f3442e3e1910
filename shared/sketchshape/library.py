"""The operations on a library, wherever it lives. Arguments are checked here, once."""

import builtins
import logging
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self

import numpy as np
from PIL import Image

from sketchshape.api import limits
from sketchshape.api.errors import BusyError, InputError, NotFoundError, UnavailableError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import Order, Selection, SizeRange
from sketchshape.api.options import Match, Mode, Repair, Style
from sketchshape.api.queries import Drawing, GivenShape, Query, StoredShape, Subject, Viewpoint
from sketchshape.api.results import AddResult, Damage, DuplicateGroup, Entry, Hit, Labels, Overview, Page, Progress
from sketchshape.api.shapes import Axis, Units
from sketchshape.catalog.archive import check_record, read_archive
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import MISSING, Record
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import read_given_shape
from sketchshape.sketches.normal import Picture
from sketchshape.sketches.photos import Photo, read_photo
from sketchshape.sketches.reading import Sketch, read_sketch
from sketchshape.sync import repairing
from sketchshape.sync.changes import AddRequest, Edits, with_up
from sketchshape.sync.destination import Destination, DryRun, put
from sketchshape.sync.pruning import prune_folders
from sketchshape.sync.saving import save_export, save_files
from sketchshape.sync.sources import find_sources, stamp
from sketchshape.sync.syncing import copy_records, sync_files
from sketchshape.sync.uploading import upload_models
from sketchshape.sync.watching import Watcher
from sketchshape.writer.drafts import Draft

PathLike = str | os.PathLike[str]

log = logging.getLogger(__name__)


class Library(ABC):
    """A searchable collection of meshes. `sketchshape.open` and `connect` give one; threads may share it."""

    _follows_links = True  # to files on this machine, which a server that acts for its callers must not

    def add(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        id: str | None = None,
        tags: Iterable[str] = (),
        metadata: Mapping[str, str] | None = None,
        up: Axis | Literal["auto"] = "auto",
        link: bool = False,
        prune: bool = False,
        dry_run: bool = False,
        on_result: Callable[[AddResult], None] | None = None,
        progress: Progress | None = None,
        units: Units | None = None,
    ) -> builtins.list[AddResult]:
        """Add mesh files, and the meshes in folders and ZIP archives. A bad file is reported, and the rest are added.

        Adding a path again is a sync: an unchanged file is not read, and an entry keeps its id, name, tags and
        metadata, even if its file has moved. `id` names a single file's entry, and replaces any entry of that id whole.
        `link` keeps no copy of the files. `prune` removes the entries of files that are gone from the folders. `units`
        are those of the formats that have none. `on_result` hears of each file as soon as its fate is durable. The
        `edgemac` and `bow` models take photos too.
        """
        places, request = _places(paths), self._request(id, tags, metadata, up, units, link)
        is_one_file = len(places) == 1 and not places[0].is_dir()
        sources = find_sources(places, request.photos, plates=id is None) if id is None or is_one_file else []
        if id is not None and len(sources) != 1:
            raise InputError("an id names one mesh; give a single file with it")
        for folder in places if prune else []:
            # An unmounted disk looks just like a folder whose files were all deleted.
            root = folder.resolve()
            if not folder.is_dir() or all(each.error or not each.absolute.is_relative_to(root) for each in sources):
                raise InputError(f"{folder} is not a folder with meshes in it, so nothing was pruned or added")
        with self._destination(changing=not dry_run) as real:
            target = DryRun(real) if dry_run else real
            done = _collect(sync_files(target, sources, request), len(sources), on_result, progress)
            if prune:
                done += _collect(prune_folders(target, places, {result.id for result in done}), 0, on_result, None)
            return done

    def watch(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        stop: threading.Event | None = None,
        on_result: Callable[[AddResult], None] | None = None,
        **options: Any,
    ) -> None:
        """`add` with these options, and again whenever files have changed, until `stop` is set.

        After the first time, `on_result` hears only of what is new. Others may change the library in between.
        """
        places, told = _places(paths), set[AddResult]()
        watcher, is_first = Watcher(places, self._takes_photos(), stop or threading.Event()), True

        def report(result: AddResult) -> None:
            is_news = result not in told if result.error else is_first or result.status != "unchanged"
            if on_result and is_news:
                on_result(result)

        for _ in watcher.changes():
            try:
                told = {result for result in self.add(places, on_result=report, **options) if result.error}
            except (InputError, BusyError, UnavailableError) as error:
                if is_first:
                    raise
                log.warning("%s", error)
                if not isinstance(error, InputError):
                    watcher.try_again()
            is_first = False

    def upload(
        self,
        name: str,
        data: bytes,
        *,
        side_files: Mapping[str, bytes] | None = None,
        id: str | None = None,
        tags: Iterable[str] = (),
        metadata: Mapping[str, str] | None = None,
        up: Axis | Literal["auto"] = "auto",
        units: Units | None = None,
        on_result: Callable[[AddResult], None] | None = None,
        edits: Edits = "keep",
    ) -> Entry:
        """Add a mesh from memory. With an `id`, it replaces any entry of that id.

        Without one, content that the library has keeps its entry, and new content gets the start of its digest. The
        suffix of `name` gives the format. `side_files` are buffers, materials and textures, by relative path. Of an
        archive's models or a project's plates, this returns the first, and `on_result` hears of each. `edits` is for
        new content under an entry's file name: "keep" both, "replace" it and keep its labels, or "ask" by skipping it.
        """
        limits.check_text("a name", name, limits.MAX_NAME_BYTES)
        limits.check_choice("edits", edits, Edits)
        request = replace(self._request(id, tags, metadata, up, units, link=False), edits=edits)
        with self._destination(changing=True) as destination:
            results = _collect(upload_models(destination, name, data, side_files or {}, request), 0, on_result, None)
            if (first := next((result.id for result in results if not result.error), None)) is None:
                raise InputError(results[0].error)
            return self._find(first).entry

    def _request(
        self,
        id: str | None,
        tags: Iterable[str],
        metadata: Mapping[str, str] | None,
        up: Axis | Literal["auto"],
        units: Units | None,
        link: bool,
    ) -> AddRequest:
        if id is not None:
            limits.check_text("an id", id, limits.MAX_ID_BYTES)
        if units is not None:
            limits.check_choice("units", units, Units)
        limits.check_up(up)
        tags, metadata = limits.check_tags(tags), limits.check_metadata(metadata or {})
        return AddRequest(id, tags, metadata, None if up == "auto" else up, units, link, self._takes_photos())

    def search(
        self,
        sketch: Sketch | None = None,
        *,
        text: str | None = None,
        photo: Photo | None = None,
        like: PathLike | StoredShape | GivenShape | None = None,
        top_k: int = 10,
        match: Match = "best",
        mode: Mode = "fast",
        tags: Iterable[str] = (),
        other_sides: Iterable[Sketch] = (),
        name: str | None = None,
        size: SizeRange | None = None,
        containing: PathLike | StoredShape | GivenShape | None = None,
        distinct: bool = False,
        folder: str | None = None,
        word: str | None = None,
    ) -> builtins.list[Hit]:
        """The entries most like a sketch, a photo or a shape, best first, among those that `list` would give.

        A sketch or a photo is a path, a file's bytes, a Pillow image or an array, and a sketch may be Quick, Draw!
        strokes. `other_sides` is a list of one or two more sketches of the same thing. `like` is an entry's id or
        unique name, or a mesh file's path. `text` goes with any of them, or stands alone. `containing` is given as
        `like` is, and finds only the plates, scenes and assemblies that hold that part; it may stand alone too.

        `match` asks for the right kind with the most alike first ("best"), for the kind alone ("category") or for the
        look alone ("instance"). The "refined" `mode` renders a sketch's best hits again, from cameras predicted for
        it, and scores those views too. `distinct` leaves out the duplicates of better hits.
        """
        if sum(given is not None for given in (sketch, photo, like)) > 1:
            raise InputError("search with one of a sketch, a photo and a shape; only words can be added to it")
        if isinstance(other_sides, str | bytes | os.PathLike | Image.Image | np.ndarray):
            raise InputError("other_sides is a list of sketches; put this one in a list")
        limits.check_sides(len(other_sides := tuple(other_sides)))
        subject: Subject | None = None
        if sketch is not None:
            subject = Drawing(read_sketch(sketch))
        elif photo is not None:
            subject = read_photo(photo)
        elif like is not None:
            subject = self._shape_called(like)
        sides = tuple(Drawing(read_sketch(side)) for side in other_sides)
        part = None if containing is None else self._shape_called(containing)
        filters = limits.check_tags(tags), sides, name, size, part, bool(distinct), folder, word
        return self._search(Query(subject, text, top_k, match, mode, *filters))

    def _shape_called(self, name: PathLike | StoredShape | GivenShape) -> StoredShape | GivenShape:
        if isinstance(name, StoredShape | GivenShape):
            return name
        if isinstance(name, str):
            with suppress(NotFoundError):
                return StoredShape(self._find(name).entry.id)
            if not os.path.exists(name):  # noqa: PTH110 (it never raises)
                if named := self._named(name):
                    return StoredShape(named.id)
                if stamp(Path(name)) == MISSING:
                    raise NotFoundError(
                        f"{name!r} is neither an entry's id nor a mesh file, and no entry has that name"
                    )
        return read_given_shape(read_mesh_file(Path(name)))

    def _named(self, name: str) -> Entry | None:
        """By its whole name or, failing that, by the part after its folders."""
        with self._destination(changing=False) as destination:
            found = [record.entry for record in destination.records(Selection(called=name))] if name else []
        if len(found := [entry for entry in found if entry.name == name] or found) > 1:
            some = ", ".join(f"{entry.id} ({entry.name})" for entry in found[:5])
            raise NotFoundError(f"{len(found):,} entries are called {name!r}; give an id, such as {some}")
        return found[0] if found else None

    @abstractmethod
    def count(self) -> int:
        """The number of entries."""

    def list(
        self,
        *,
        tags: Iterable[str] = (),
        name: str | None = None,
        size: SizeRange | None = None,
        folder: str | None = None,
        word: str | None = None,
    ) -> builtins.list[Entry]:
        """The entries that pass every filter, by name.

        They have all the `tags`, and each of `name`'s words and part numbers in their names, folders, tags or metadata.
        `size` is the least and the most of the longest side, of which either may be None. `folder` and `word` are as
        `labels` gives them.
        """
        selection = Selection.of(tags, name, size, folder, word)
        with self._destination(changing=False) as destination:
            entries = [record.entry for record in destination.records(selection)]
        return sorted(entries, key=lambda entry: (entry.name, entry.id))

    def browse(self, *, order: Order = "name", offset: int = 0, count: int = 100, **filters: Any) -> Page:
        """Some of the entries that pass `list`'s filters, at a cost that hardly grows with the library."""
        limits.check_choice("order", order, Order)
        limits.check_count("offset", offset, 0, 1 << 40)
        limits.check_count("count", count, 1, limits.MAX_PAGE)
        return self._browse(Selection(limits.check_tags(filters.pop("tags", ())), **filters), order, offset, count)

    @abstractmethod
    def labels(self) -> Labels:
        """The folders, tags and suggested words that there are to filter by."""

    @abstractmethod
    def overview(self) -> Overview: ...

    def duplicates(
        self,
        *,
        tags: Iterable[str] = (),
        name: str | None = None,
        size: SizeRange | None = None,
        of: str | None = None,
        progress: Progress | None = None,
    ) -> builtins.list[DuplicateGroup]:
        """The groups of entries that are the same file or the same shape, among those that `list` would give.

        With `of`, only the group of the entry with that id.
        """
        return self._duplicates(Selection.of(tags, name, size), of, progress)

    def get(self, id: str) -> Entry:
        """By its id, or by a name that only it has."""
        try:
            return self._find(id).entry
        except NotFoundError:
            if named := self._named(id):
                return named
            raise

    def update(
        self,
        id: str,
        *,
        name: str | None = None,
        tags: Iterable[str] | None = None,
        metadata: Mapping[str, str] | None = None,
        up: Axis | None = None,
    ) -> Entry:
        """Replace an entry's name, tags, metadata or up axis. Only for the last is it embedded again."""
        with self._destination(changing=True) as destination:
            record = before = self._find(id)
            if name is not None:
                record = record.with_entry(name=limits.check_text("a name", name, limits.MAX_NAME_BYTES))
            if tags is not None:
                record = record.with_entry(tags=limits.check_tags(tags))
            if metadata is not None:
                record = record.with_entry(metadata=limits.check_metadata(metadata))
            if up is not None:
                record = with_up(record, up)
            return put(destination, Draft(record, before=before)).entry

    def remove(self, ids: str | Iterable[str], *, undoable: bool = False) -> None:
        """Remove entries. If one of the ids is unknown, nothing is removed. `undoable` keeps them for a day."""
        ids = [ids] if isinstance(ids, str) else ids
        with self._destination(changing=True) as destination:
            if known := [self._find(id).entry.id for id in ids]:
                destination.delete(known, undoable)

    def restore(self, ids: str | Iterable[str]) -> builtins.list[Entry]:
        """Bring back entries that were removed undoably, as they were."""
        ids = [limits.check_text("an id", id, limits.MAX_ID_BYTES) for id in ([ids] if isinstance(ids, str) else ids)]
        with self._destination(changing=True) as destination:
            return [destination.restore(id).entry for id in ids]

    def view(
        self,
        id: str,
        azimuth: float = 30,
        elevation: float = 20,
        *,
        size: int = 256,
        style: Style = "shaded",
        roll: float = 0,
        steady: bool = False,
    ) -> Image.Image:
        """A grey picture of an entry. Azimuth 0 looks from +Z and 90 from +X, in degrees, with Y up.

        `roll` then turns the picture clockwise. A `steady` one has the same scale from every side, to turn smoothly.
        """
        return Image.fromarray(self._view(id, Viewpoint(azimuth, elevation, size, style, roll, bool(steady))))

    def files(self, id: str) -> dict[str, bytes]:
        """An entry's original files by relative path, the mesh first, with its materials and textures."""
        check_record(record := self._find(id))
        file = _linked_file(record) if record.linked and self._follows_links else self._original(record)
        return {file.name: file.data, **file.companions}

    def download(self, id: str, folder: PathLike) -> Path:
        """Write an entry's original files into a folder, and return the mesh's path."""
        return save_files(self.files(id), Path(folder))

    def import_(
        self,
        file: PathLike,
        *,
        on_result: Callable[[AddResult], None] | None = None,
        progress: Progress | None = None,
    ) -> builtins.list[AddResult]:
        """Add an export's entries, replacing those of the same id.

        A new library takes the export's model. Shapes are embedded again only if the models differ.
        """
        with read_archive(Path(file)) as archive, self._destination(changing=True, like=archive) as target:
            slots = archive.slots()
            return _collect(copy_records(target, slots, archive), len(slots), on_result, progress)

    def export(self, file: PathLike) -> int:
        """Write the whole library, model and features included, to one zip file. Returns the entry count.

        If some entries are too damaged, it writes the others and raises `LibraryError`.
        """
        return save_export(self._export, Path(file))

    def check(self, *, repair: bool = False, progress: Progress | None = None) -> builtins.list[Damage]:
        """Verify every stored object against its digest, and the index against the store. Changes wait meanwhile.

        `repair` rebuilds what can be derived, takes originals back from the files that they were added from, and sets
        the rest aside.
        """
        check = partial(self._check, progress=progress)
        return repairing.repair(check, partial(self._destination, changing=True)) if repair else check("nothing")

    @abstractmethod
    def reindex(self, model: PathLike | None = None, *, progress: Progress | None = None) -> None:
        """Rebuild the index from the stored features, or move the library to another model.

        Searches use the old model until the move is complete, and an interrupted move goes on where it
        stopped.
        """

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _destination(self, changing: bool, like: Catalog | None = None) -> AbstractContextManager[Destination]:
        """`like` is a library whose model this one should take if it has none yet."""

    @abstractmethod
    def _takes_photos(self) -> bool: ...

    @abstractmethod
    def _export(self, stream: BinaryIO) -> None: ...

    @abstractmethod
    def _check(self, repair: Repair, progress: Progress | None) -> builtins.list[Damage]: ...

    @abstractmethod
    def _find(self, id: str) -> Record: ...

    @abstractmethod
    def _search(self, query: Query) -> builtins.list[Hit]: ...

    @abstractmethod
    def _browse(self, selection: Selection, order: Order, offset: int, count: int) -> Page: ...

    @abstractmethod
    def _duplicates(
        self, selection: Selection, of: str | None, progress: Progress | None
    ) -> builtins.list[DuplicateGroup]: ...

    @abstractmethod
    def _view(self, id: str, viewpoint: Viewpoint) -> Picture: ...

    @abstractmethod
    def _original(self, record: Record) -> MeshFile: ...


def _places(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _collect(
    results: Iterable[AddResult],
    total: int,
    on_result: Callable[[AddResult], None] | None,
    progress: Progress | None,
) -> list[AddResult]:
    done: list[AddResult] = []
    if progress:
        progress(0, total)
    for result in results:
        done.append(result)
        if on_result:
            on_result(result)
        if progress:
            progress(len(done), total)
    return done


def _linked_file(record: Record) -> MeshFile:
    file = read_mesh_file(Path(record.entry.source), record.is_photo, attached=True)
    if file.digest != record.entry.digest:
        raise InputError(f"{record.entry.source} has changed since it was linked; add it again")
    return file
