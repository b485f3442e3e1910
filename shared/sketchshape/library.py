"""The operations on a library, wherever it lives. Arguments are checked here, once."""

import builtins
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, Literal, Self

import numpy as np
from PIL import Image

from sketchshape import limits
from sketchshape.atomic import replacing
from sketchshape.errors import InputError, NotFoundError
from sketchshape.geometry.files import MeshFile, gather_mesh_file, read_mesh_file
from sketchshape.geometry.mesh import Axis
from sketchshape.options import Match, Mode, Style
from sketchshape.queries import GivenShape, Query, StoredShape, Subject, Viewpoint
from sketchshape.results import AddResult, Entry, Hit, Progress
from sketchshape.sketches.normal import Picture
from sketchshape.sketches.photos import Photo, read_photo
from sketchshape.sketches.reading import Drawing, Sketch, read_sketch
from sketchshape.storage.archive import check_record, read_archive
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record
from sketchshape.writing.destination import Destination, DryRun, put
from sketchshape.writing.drafts import Draft
from sketchshape.writing.sources import find_sources
from sketchshape.writing.syncing import AddRequest, copy_records, prune_folders, sync_files

PathLike = str | os.PathLike[str]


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
    ) -> builtins.list[AddResult]:
        """Add mesh files, and the meshes below folders. A bad file is reported, and the rest are added.

        Adding a path again is a sync: an unchanged file is not read, and its entry keeps its name, tags
        and metadata. `id` names a single file's entry, and replaces any entry of that id whole. `link`
        keeps no copy of the files. `prune` removes the entries of files that are gone from the folders.
        `on_result` hears of each file as soon as its fate is durable. The `edgemac` and `bow` models take photos too.
        """
        places = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        if id is not None:
            limits.check_text("an id", id, limits.MAX_ID_BYTES)
            if len(places) != 1 or places[0].is_dir():
                raise InputError("an id names one mesh; give a single file with it")
        limits.check_up(up)
        tags, metadata = limits.check_tags(tags), limits.check_metadata(metadata or {})
        photos = self._takes_photos()
        request = AddRequest(id, tags, metadata, None if up == "auto" else up, link, photos)
        for folder in places if prune else []:
            # An unmounted disk looks just like a folder whose files were all deleted.
            if not folder.is_dir() or all(source.error for source in find_sources([folder], photos)):
                raise InputError(f"{folder} is not a folder with meshes in it, so nothing was pruned or added")
        sources = find_sources(places, photos)
        with self._destination(changing=not dry_run) as real:
            target = DryRun(real) if dry_run else real
            done = _collect(sync_files(target, sources, request), len(sources), on_result, progress)
            if prune:
                done += _collect(prune_folders(target, places), 0, on_result, None)
            return done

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
    ) -> Entry:
        """Add a mesh from memory, replacing any entry of its id, which by default is the start of its digest.

        The suffix of `name` gives the format. `side_files` are a glTF's buffers, by relative path.
        """
        limits.check_text("a name", name, limits.MAX_NAME_BYTES)
        file = gather_mesh_file(PureWindowsPath(name).name, data, side_files or {}, self._takes_photos())
        entry = Entry(
            id=file.digest[:16] if id is None else id,
            name=name,
            source="",
            digest=file.digest,
            tags=limits.check_tags(tags),
            metadata=limits.check_metadata(metadata or {}),
            triangles=None,
            up=None if up == "auto" else up,
        )
        record = Record(entry, (file.name, *sorted(file.side_files)), (), linked=False)
        check_record(record)
        with self._destination(changing=True) as destination:
            return put(destination, Draft(record, file)).entry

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
    ) -> builtins.list[Hit]:
        """The entries most like a sketch, a photo or a shape, best first, among those that have all the tags.

        A sketch or a photo is a path, a file's bytes, a Pillow image or an array, and a sketch may be Quick, Draw!
        strokes. `other_sides` is a list of one or two more sketches of the same thing. `like` is an entry's id or a
        mesh file's path. `text` goes with any of them, or stands alone.

        `match` asks for the right kind with the most alike first ("best"), for the kind alone ("category") or for the
        look alone ("instance"). The "refined" `mode` renders a sketch's best hits again, from cameras predicted for
        it, and scores those views too.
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
            subject = like if isinstance(like, StoredShape | GivenShape) else self._shape_called(like)
        sides = tuple(Drawing(read_sketch(side)) for side in other_sides)
        return self._search(Query(subject, text, top_k, match, mode, limits.check_tags(tags), sides))

    def _shape_called(self, name: PathLike) -> StoredShape | GivenShape:
        if isinstance(name, str):
            try:
                return StoredShape(self._find(name).entry.id)
            except NotFoundError:
                if not os.path.exists(name):  # noqa: PTH110 (it never raises)
                    raise NotFoundError(f"{name!r} is neither an entry's id nor a mesh file") from None
        return GivenShape.read(read_mesh_file(Path(name)))

    @abstractmethod
    def count(self) -> int:
        """The number of entries."""

    def list(self, *, tags: Iterable[str] = ()) -> builtins.list[Entry]:
        """The entries that have all the tags, by name."""
        wanted = set(limits.check_tags(tags))
        with self._destination(changing=False) as destination:
            entries = [record.entry for record in destination.records() if wanted <= set(record.entry.tags)]
        return sorted(entries, key=lambda entry: (entry.name, entry.id))

    def get(self, id: str) -> Entry:
        return self._find(id).entry

    def update(
        self,
        id: str,
        *,
        name: str | None = None,
        tags: Iterable[str] | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> Entry:
        """Replace an entry's name, tags or metadata. Nothing is embedded again."""
        with self._destination(changing=True) as destination:
            record = self._find(id)
            if name is not None:
                record = record.with_entry(name=limits.check_text("a name", name, limits.MAX_NAME_BYTES))
            if tags is not None:
                record = record.with_entry(tags=limits.check_tags(tags))
            if metadata is not None:
                record = record.with_entry(metadata=limits.check_metadata(metadata))
            return put(destination, Draft(record)).entry

    def remove(self, ids: str | Iterable[str]) -> None:
        """Remove entries. If one of the ids is unknown, nothing is removed."""
        ids = [ids] if isinstance(ids, str) else ids
        with self._destination(changing=True) as destination:
            if known := [self._find(id).entry.id for id in ids]:
                destination.delete(known)

    def view(
        self,
        id: str,
        azimuth: float = 30,
        elevation: float = 20,
        *,
        size: int = 256,
        style: Style = "shaded",
        roll: float = 0,
    ) -> Image.Image:
        """A grey picture of an entry. Azimuth 0 looks from +Z and 90 from +X, in degrees, with Y up.

        `roll` then turns the picture clockwise.
        """
        return Image.fromarray(self._view(id, Viewpoint(azimuth, elevation, size, style, roll)))

    def files(self, id: str) -> dict[str, bytes]:
        """An entry's original files by relative path, the mesh first."""
        check_record(record := self._find(id))
        file = _linked_file(record) if record.linked and self._follows_links else self._original(record)
        return {file.name: file.data, **file.side_files}

    def download(self, id: str, folder: PathLike) -> Path:
        """Write an entry's original files into a folder, and return the mesh's path."""
        files = {Path(folder, name): data for name, data in self.files(id).items()}
        try:
            for path, data in files.items():
                if path.exists() and path.read_bytes() != data:
                    raise InputError(f"{path} exists and is another file; choose another folder")
            for path, data in files.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
        except OSError as error:
            raise InputError(f"{error.filename} cannot be written ({error.strerror})") from None
        return next(iter(files))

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
            records = builtins.list(archive.records())
            return _collect(copy_records(target, records, archive), len(records), on_result, progress)

    def export(self, file: PathLike) -> int:
        """Write the whole library, model and features included, to one zip file. Returns the entry count."""
        try:
            with replacing(Path(file)) as stream:
                self._export(stream)
        except OSError as error:
            raise InputError(f"{file} cannot be written ({error.strerror})") from None
        with read_archive(Path(file)) as archive:
            return len(archive.slots())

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
    def _find(self, id: str) -> Record: ...

    @abstractmethod
    def _search(self, query: Query) -> builtins.list[Hit]: ...

    @abstractmethod
    def _view(self, id: str, viewpoint: Viewpoint) -> Picture: ...

    @abstractmethod
    def _original(self, record: Record) -> MeshFile: ...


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
    file = read_mesh_file(Path(record.entry.source), record.is_photo)
    if file.digest != record.entry.digest:
        raise InputError(f"{record.entry.source} has changed since it was linked; add it again")
    return file
