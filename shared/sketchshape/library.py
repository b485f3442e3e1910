"""The operations on a library, wherever it lives. Arguments are checked here, once."""

import builtins
import logging
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self

from PIL import Image

from sketchshape.api import limits
from sketchshape.api.commands import Check, EntryCommand, LibraryCommand, Patch, Reindex, Remove, Restore
from sketchshape.api.errors import BusyError, DamagedError, InputError, NotFoundError, UnavailableError
from sketchshape.api.files import MeshFile
from sketchshape.api.filters import ANY_PAIR, Filter, Lookup, Order, Slice
from sketchshape.api.options import Match, Mode, PrintFormat, Repair, ViewStyle
from sketchshape.api.queries import Drawing, GivenShape, Query, StoredShape, Subject, Viewpoint
from sketchshape.api.records import Record
from sketchshape.api.results import (
    AddResult,
    Damage,
    DuplicateGroup,
    Entry,
    Event,
    Hits,
    Labels,
    Overview,
    Page,
    Pair,
    Progress,
)
from sketchshape.api.shapes import Axis, Units
from sketchshape.catalog.archive import check_record, read_archive
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import live_model
from sketchshape.catalog.pairs import find_pairs, pairs_of, removals
from sketchshape.catalog.trash import ABSENT, recency
from sketchshape.geometry.archives import is_archive
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.printing import for_a_slicer
from sketchshape.models.folder import find_model
from sketchshape.sketches.keeping import as_searched, by_digest
from sketchshape.sketches.normal import Picture
from sketchshape.sketches.photos import Photo, read_photo
from sketchshape.sketches.reading import Sketch, read_drawing, read_sides
from sketchshape.sync import repairing
from sketchshape.sync.incoming import AddRequest, Apply, Edits, Inventory, carry_through
from sketchshape.sync.naming import Names
from sketchshape.sync.pruning import prune_folders
from sketchshape.sync.reporting import Fates, Report
from sketchshape.sync.saving import save_export, save_files
from sketchshape.sync.sources import find_sources
from sketchshape.sync.syncing import CopiedEntry, sync_files
from sketchshape.sync.uploading import Upload
from sketchshape.sync.watching import Watcher

PathLike = str | os.PathLike[str]
OnWaiting = Callable[[dict[str, int]], None]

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
        include_removed: bool = False,
        on_waiting: OnWaiting | None = None,
    ) -> builtins.list[AddResult]:
        """Add mesh files, and the meshes in folders and archives. A bad file is reported, and the rest are added.

        Adding a path again is a sync: an unchanged file is not read, and an entry keeps its id, name, tags and
        metadata, even if its file has moved. `id` names a single file's entry, and replaces any entry of that id whole.
        `link` keeps no copy of the files. `prune` removes the entries of files that are gone from the folders. `units`
        are those of the formats that have none. A file whose entry was removed is left out, unless it is named itself
        or `include_removed` is set. `on_result` hears of each file in order, once its fate is durable.

        All new files are listed first, and embedded in later passes. Each is "added" only once it can be found.
        `progress` hears of the first pass, and `on_waiting` then of how many entries each channel has yet to see.
        """
        places, photos = _places(paths), self._takes_photos()
        request = AddRequest(id, limits.check_tags(tags), metadata, up, units, link, photos, include_removed)
        is_one_file = len(places) == 1 and not places[0].is_dir()
        sources = find_sources(places, request.photos, plates=id is None) if id is None or is_one_file else []
        if id is not None and len(sources) != 1:
            raise InputError("an id names one mesh; give a single file with it")
        for folder in places if prune else []:
            # An unmounted disk looks just like a folder whose files were all deleted.
            root = folder.resolve()
            if not folder.is_dir() or all(each.error or not each.absolute.is_relative_to(root) for each in sources):
                raise InputError(f"{folder} is not a folder with meshes in it, so nothing was pruned or added")
        report, request = Report(len(sources), on_result, progress), replace(request, in_passes=len(sources) > 1)
        with nullcontext(self._inventory.rehearse) if dry_run else self._changing() as apply:
            report.take(sync_files(self._inventory, apply, sources, request))
            if prune:
                report.take(prune_folders(self._inventory, apply, places, {result.id for result in report.results}))
        if dry_run:
            return report.finish((each, self._find(each)) for each in builtins.list(report.listed))
        return self._finish(report, on_waiting)

    def _finish(self, report: Report, on_waiting: OnWaiting | None = None) -> builtins.list[AddResult]:
        def tell() -> None:
            if on_waiting:
                on_waiting(self.overview().waiting)

        if ids := builtins.list(report.listed):
            tell()
        return report.finish(self._follow(ids, tell))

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
        replaces: str | None = None,
        only: str | None = None,
        wait: bool = True,
    ) -> Entry:
        """Add a mesh from memory. With an `id`, it replaces any entry of that id.

        Without one, content that the library has keeps its entry, and new content gets the start of its digest. The
        suffix of `name` gives the format. `side_files` are buffers, materials and textures, by relative path. Of an
        archive's models or a project's plates, this returns the first, and `on_result` hears of each. `edits` is for
        new content under an entry's file name: "keep" both, "replace" it and keep its labels, or "ask" by skipping it.
        To answer, give `replaces`, the id of the entry whose file this is to be, and `only`, the path of the model.
        Without `wait` it returns once a new entry is "listed", and the embedding goes on behind it.
        """
        limits.check_text("a name", name, limits.MAX_NAME_BYTES)
        limits.check_choice("edits", edits, Edits)
        request = AddRequest(id, limits.check_tags(tags), metadata, up, units, photos=self._takes_photos())
        request, report = replace(request, in_passes=not wait or is_archive(name)), Report(0, on_result, None)
        with self._changing() as apply:
            report.take(
                Upload(self._inventory, request, edits, replaces, only).send(apply, name, data, side_files or {})
            )
        if not wait:
            self._leave(builtins.list(report.listed))
        results = self._finish(report) if wait else report.finish(())
        if (first := next((result.id for result in results if not result.error), None)) is None:
            raise InputError(results[0].error)
        return self._find(first).entry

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
        other_sides: Iterable[Sketch] = (),
        containing: PathLike | StoredShape | GivenShape | None = None,
        distinct: bool = False,
        offset: int = 0,
        more_like: str | Iterable[str] = (),
        not_like: str | Iterable[str] = (),
        page: int | None = None,
        as_drawn: bool = False,
        **filters: Any,
    ) -> Hits:
        """The entries most like a sketch, a photo or a shape, best first, among those that `list` would give.

        A sketch or a photo is a path, a file's bytes, a Pillow image or an array, and a sketch may be Quick, Draw!
        strokes. An engineering drawing is `read` first, unless it is to be taken `as_drawn`; `page` is a PDF's.
        `other_sides` is a list of up to three more sketches of the same thing. `like` is an entry's id or
        unique name, or a mesh file's path. `text` goes with any of them, or stands alone. `containing` is given as
        `like` is, and finds only the plates, scenes and assemblies that hold that part; it may stand alone too.
        `more_like` and `not_like` are entries, by id or name, that steer the ranking and are left out of it.

        `match` asks for the right kind with the most alike first ("best"), for the kind alone ("category") or for the
        look alone ("instance"). The "refined" `mode` renders a sketch's best hits again, and compares
        them with it patch by patch. `distinct` leaves out the copies of better hits. `offset` skips some.
        """
        if sum(given is not None for given in (sketch, photo, like)) > 1:
            raise InputError("search with one of a sketch, a photo and a shape; only words can be added to it")
        sides = read_sides(sketch, other_sides, page, as_drawn)

        def ids(entries: str | Iterable[str]) -> tuple[str, ...]:
            distinct = dict.fromkeys(limits.as_list(entries))
            limits.check_count("the number of entries to steer by", len(distinct), 0, limits.MAX_EXAMPLES)
            return tuple(dict.fromkeys(self.get(each).id for each in distinct))

        subject: Subject | None = None
        if sides:
            subject = sides[0]
        elif photo is not None:
            subject = read_photo(photo)
        elif like is not None:
            subject = self._names.shape(like)
        query = Query(
            subject=subject,
            other_sides=tuple(sides[1:]),
            more_like=ids(more_like),
            not_like=ids(not_like),
            text=text,
            containing=None if containing is None else self._names.shape(containing),
            filter=Filter(**filters),
            top_k=top_k,
            offset=offset,
            match=match,
            mode=mode,
            distinct=bool(distinct),
        )
        return self._search(query)

    def read(self, sketch: Sketch, *, page: int | None = None) -> builtins.list[Drawing]:
        """What a search makes of a drawing: the views on its page, without their notation and the largest first.

        A plain sketch gives itself, and a page of text nothing. Each can be searched with, as a sketch or another side.
        """
        return drawing.views if (drawing := read_drawing(sketch, page)).other_sides else self._read(drawing)

    def add_pair(
        self,
        sketch: Sketch,
        id: str,
        *,
        other_sides: Iterable[Sketch] = (),
        page: int | None = None,
        as_drawn: bool = False,
    ) -> Pair:
        """Keep a sketch, as `search` takes it, with the entry that it meant. Kept twice, it is one pair."""
        entry_id, sides = self.get(id).id, read_sides(sketch, other_sides, page, as_drawn)
        [digest] = by_digest(drawing := as_searched(sides, self._read))
        [record] = self._carry_out([Patch(entry_id, add_pair=drawing)])
        return next(pair for pair in record.pairs if pair.digest == digest)

    def pairs(self, entry: str | None = None) -> builtins.list[Pair]:
        """All that were kept, or one entry's by its id or name, the oldest first."""
        return pairs_of(self._records(Lookup(pairs=(ANY_PAIR,), ids=() if entry is None else (self.get(entry).id,))))

    @abstractmethod
    def pair_drawing(self, pair_id: str) -> Drawing:
        """To search with, as its user did. Of a page it is the first view, and its `views` are all of them."""

    def remove_pairs(self, ids: str | Iterable[str]) -> None:
        """Delete pairs and their drawings for good. If one is unknown, none is deleted."""
        self._carry_out(removals(find_pairs(self._records, ids)))

    def count(self) -> int:
        """The number of entries."""
        return self.overview().entries

    def list(self, **filters: Any) -> builtins.list[Entry]:
        """The entries that pass every filter, by name. The filters are the fields of `sketchshape.Filter`."""
        entries = [record.entry for record in self._records(Lookup(**vars(Filter(**filters))))]
        return sorted(entries, key=lambda entry: (entry.name, entry.id))

    def browse(self, *, order: Order = "name", offset: int = 0, count: int = 100, **filters: Any) -> Page:
        """Some of the entries that pass `list`'s filters, at a cost that hardly grows with the library."""
        return self._browse(Lookup(**vars(Filter(**filters))), Slice(order, offset, count))

    def trash(self, **filters: Any) -> builtins.list[Entry]:
        """The entries removed and the versions replaced in the last 30 days, the latest first. See `Entry.trashed`."""
        records = self._records(Lookup(shelf="trash", **vars(Filter(**filters))))
        return [record.entry for record in sorted(records, key=recency, reverse=True)]

    def history(self, id: str | None = None, *, offset: int = 0, count: int = 100) -> builtins.list[Event]:
        """Who changed what and when, the latest first: in the whole library, or of one entry, even if that is gone."""
        part = Slice("name", offset, count)
        return self._history("" if id is None else self._names.any_id(id), part.offset, part.count)

    @abstractmethod
    def labels(self) -> Labels:
        """The folders, tags, suggested words and colours that there are to filter by."""

    @abstractmethod
    def overview(self) -> Overview: ...

    def duplicates(
        self, *, of: str | None = None, progress: Progress | None = None, **filters: Any
    ) -> builtins.list[DuplicateGroup]:
        """The groups of copies and then of variants, among the entries that `list` would give, or those `of` one."""
        return self._duplicates(Filter(**filters), of and self.get(of).id, progress or (lambda *_: None))

    def get(self, id: str) -> Entry:
        """By its id, by a name that only it has, or by its key in the trash."""
        return self._names.entry(id)

    def update(self, id: str, **changes: Any) -> Entry:
        """Change an entry's labels as they are by then, so that what others do meanwhile stays.

        `add_tags`, `remove_tags`, `set_metadata` and `unset_metadata` say what differs. `name`, `tags`, `metadata` and
        `up` replace a whole value; with the `revision` that was seen, that raises `ConflictError` if it is stale.
        """
        [record] = [self._find(id)] if (patch := Patch(id, **changes)) == Patch(id) else self._carry_out([patch])
        return record.entry

    def remove(self, ids: str | Iterable[str], *, undoable: bool = True) -> None:
        """Move entries to the trash or, unless `undoable`, drop them and their earlier versions for good.

        Each is an id or a name. If one is unknown, nothing is removed.
        """
        entries = [self.get(each) for each in limits.as_list(ids)]
        if trashed := next((entry for entry in entries if entry.trashed), None):
            raise NotFoundError(f"that version of {trashed.name} is in the trash already")
        self._carry_out([Remove(entry.id, for_good=not undoable) for entry in entries])

    def restore(self, ids: str | Iterable[str]) -> builtins.list[Entry]:
        """Bring back removed entries by their ids or names, or anything by its key in the trash.

        What that displaces goes to the trash in turn.
        """
        commands = []
        for each in limits.as_list(ids):
            removed = [record for record in self._names.in_trash(each) if record.place == each or record.fate in ABSENT]
            if not (last := max(removed, key=recency, default=None)):
                raise NotFoundError(f"no entry {each!r} is in the trash; for an earlier version, give its key there")
            commands.append(Restore(last.entry.id, last.place))
        return [record.entry for record in self._carry_out(commands)]

    def empty_trash(self, ids: str | Iterable[str] | None = None) -> int:
        """Drop for good all that is in the trash, or some by their keys, ids or names. Returns how many it dropped."""
        found = (
            [self._records(Lookup(shelf="trash"))] if ids is None else map(self._names.in_trash, limits.as_list(ids))
        )
        doomed = {record.place: record for records in found for record in records}
        self._carry_out([Remove(record.entry.id, item=key) for key, record in doomed.items()])
        return len(doomed)

    def _carry_out(self, commands: Sequence[EntryCommand]) -> builtins.list[Record]:
        """The entries afterwards. The first refusal is raised once all have been tried."""
        if not commands:
            return []
        with self._changing() as apply:
            outcomes = list(apply(partial(replace, command) for command in commands))
        if refusal := next((each for each in outcomes if isinstance(each, Exception)), None):
            raise refusal
        return [each for each in outcomes if isinstance(each, Record)]

    @property
    def _names(self) -> Names:
        return Names(self._find, self._records)

    @property
    def _inventory(self) -> Inventory:
        return Inventory(self._records, self._damaged)

    def view(
        self,
        id: str,
        azimuth: float = 30,
        elevation: float = 20,
        *,
        size: int = 256,
        style: ViewStyle = "shaded",
        roll: float = 0,
        steady: bool = False,
    ) -> Image.Image:
        """A picture of an entry, which is grey unless it is "painted" and has paint.

        Azimuth 0 looks from +Z and 90 from +X, in degrees, with Y up. `roll` then turns the picture clockwise. A
        `steady` one has the same scale from every side, to turn smoothly.
        """
        return Image.fromarray(self._view(id, Viewpoint(azimuth, elevation, size, style, roll, bool(steady))))

    def files(self, id: str, format: PrintFormat | None = None) -> dict[str, bytes]:
        """An entry's original files by relative path, the mesh first, with its materials and textures.

        With a `format`, it is one STL or 3MF file for a slicer: in millimetres, and standing on the bed with Z up.
        """
        check_record(record := self._find(id))
        file = _linked_file(record) if record.linked and self._follows_links else self._original(record)
        return (file if format is None else for_a_slicer(file, record, format)).laid_out()

    def download(self, id: str, folder: PathLike, format: PrintFormat | None = None) -> Path:
        """Write an entry's `files` into a folder, and return the mesh's path."""
        return save_files(self.files(id, format), Path(folder))

    def import_(
        self,
        file: PathLike,
        *,
        on_result: Callable[[AddResult], None] | None = None,
        progress: Progress | None = None,
    ) -> builtins.list[AddResult]:
        """Add an export's entries. One that is here already keeps its labels and gains the export's.

        Where the two differ in a name, a value or a file, the later counts. A new library takes the export's model.
        Shapes are embedded again only in the channels in which the models differ.
        """
        with read_archive(Path(file)) as archive, self._changing(like=archive) as apply:
            theirs = live_model(archive)
            copies = [CopiedEntry(self._inventory, slot, archive, theirs) for slot in archive.slots()]
            (report := Report(len(copies), on_result, progress)).take(carry_through(apply, copies))
        return self._finish(report)

    def export(self, file: PathLike) -> int:
        """Write the whole library, model and features included, to one zip file. Returns the entry count.

        It replaces no file but an export. If entries are too damaged, it writes the others and raises `LibraryError`.
        """
        return save_export(self._export, Path(file))

    def check(self, *, repair: bool = False, progress: Progress | None = None) -> builtins.list[Damage]:
        """Verify every stored object against its digest, and the index against the store. Changes wait meanwhile.

        `repair` rebuilds what can be derived, takes originals back from the files that they were added from, and sets
        the rest aside.
        """

        def check(how: Repair) -> builtins.list[Damage]:
            return self._run(Check(how), progress)

        if repair and self._follows_links:
            return repairing.repair(check, self._inventory, self._changing)
        return check("rebuild" if repair else "nothing")  # a server sets nothing aside that its caller may still have

    def reindex(self, model: PathLike | None = None, *, progress: Progress | None = None) -> builtins.list[AddResult]:
        """Rebuild the index from the stored features, or move the library to another model.

        Only the channels that differ are made again. Searches use the old model until the move is complete, and an
        interrupted move goes on where it stopped. Entries from before colours were read get those too, and this
        returns the ones whose files could not be read for that.
        """
        command, reasons = Reindex({} if model is None else find_model(model).files()), {}
        if self._follows_links:
            with suppress(DamagedError):  # of the model, which this may be meant to mend
                reasons = repairing.read_linked_paint(self._inventory, self._changing)
        self._run(command, progress)
        return repairing.without_paint(self._inventory, reasons)

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _changing(self, like: Catalog | None = None) -> AbstractContextManager[Apply]:
        """`like` is a library whose model this one should take if it has none yet."""

    @abstractmethod
    def _follow(self, ids: Sequence[str], on_step: Callable[[], None]) -> Fates:
        """Each of some entries that were just listed, once it can be found."""

    @abstractmethod
    def _leave(self, ids: Sequence[str]) -> None:
        """Such entries, for which nobody will wait."""

    @abstractmethod
    def _takes_photos(self) -> bool: ...

    @abstractmethod
    def _export(self, stream: BinaryIO) -> None: ...

    @abstractmethod
    def _run(self, command: LibraryCommand, progress: Progress | None) -> builtins.list[Damage]: ...

    @abstractmethod
    def _find(self, id: str) -> Record: ...

    @abstractmethod
    def _records(self, lookup: Lookup) -> builtins.list[Record]: ...

    @abstractmethod
    def _history(self, id: str, offset: int, count: int) -> builtins.list[Event]: ...

    @abstractmethod
    def _damaged(self, ids: Sequence[str], thorough: bool) -> set[str]: ...

    @abstractmethod
    def _search(self, query: Query) -> Hits: ...

    @abstractmethod
    def _read(self, drawing: Drawing) -> builtins.list[Drawing]: ...

    @abstractmethod
    def _browse(self, lookup: Lookup, part: Slice) -> Page: ...

    @abstractmethod
    def _duplicates(self, wanted: Filter, of: str | None, progress: Progress) -> builtins.list[DuplicateGroup]: ...

    @abstractmethod
    def _view(self, id: str, viewpoint: Viewpoint) -> Picture: ...

    @abstractmethod
    def _original(self, record: Record) -> MeshFile: ...


def _places(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _linked_file(record: Record) -> MeshFile:
    file = read_mesh_file(Path(record.entry.source), record.is_photo, attached=True, reach=record.reach)
    if file.digest != record.entry.digest:
        raise InputError(f"{record.entry.source} has changed since it was linked; add it again")
    return file
