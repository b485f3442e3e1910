"""Models that come as bytes, with no place of their own."""

import hashlib
import io
import tempfile
import threading
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path, PureWindowsPath

from sketchshape.api.commands import Put
from sketchshape.api.errors import InputError, NotFoundError
from sketchshape.api.files import PLATE_TITLE, MeshFile
from sketchshape.api.filters import Lookup
from sketchshape.api.records import Record, hashed
from sketchshape.api.results import AddResult
from sketchshape.catalog.archive import check_record
from sketchshape.geometry.archives import is_archive
from sketchshape.geometry.files import gather_mesh_file, naming, read_mesh_file
from sketchshape.geometry.formats.limits import check_bytes
from sketchshape.geometry.formats.registry import suffix_of
from sketchshape.geometry.formats.threemf import plate_names
from sketchshape.sync.incoming import AddRequest, Apply, Edits, Incoming, Inventory, Skipped, carry_through
from sketchshape.sync.notes import Notes, credit_among
from sketchshape.sync.plates import match_plates
from sketchshape.sync.sources import Source, find_sources, plate_title, readable

Credited = tuple[MeshFile, dict[str, str]]


@dataclass(frozen=True)
class Upload:
    """What the models of one upload share."""

    inventory: Inventory
    request: AddRequest
    edits: Edits = "keep"
    replaces: str | None = None  # the id of the entry whose file it is to be
    only: str | None = None  # the path of the one model that is meant
    claimed: set[str] = field(default_factory=set)  # ids, as an archive may hold a file twice
    notes: Notes = field(default_factory=Notes)
    claiming: threading.Lock = field(default_factory=threading.Lock)

    def send(self, apply: Apply, name: str, data: bytes, beside: Mapping[str, bytes]) -> Iterator[AddResult]:
        """A result for each model: a project's plates, and an archive's files."""
        name, request = unicodedata.normalize("NFC", name), self.request
        base = PureWindowsPath(name).name
        if not is_archive(base):
            file = gather_mesh_file(base, data, beside, request.photos)
            titles = {None: name} if request.id else _titles(name, file)
            credit = credit_among(beside)
            models = [_Uploaded(self, title, lambda: (file, credit), plate) for plate, title in titles.items()]
            yield from carry_through(apply, self._meant(base, models))
            return
        with naming(base):
            check_bytes(len(data))
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, f"upload{suffix_of(base)}")).write_bytes(data)
            whole, models = hashlib.sha256(data).hexdigest(), []
            for source in find_sources([path], request.photos, plates=not request.id):
                title, read = readable(name + source.name.removeprefix(path.name)), partial(self._member, source)
                models.append(_Uploaded(self, title, read, source.plate, hashed(whole + source.name)[:16]))
                models[-1].is_skippable = source.is_skippable
            for result in carry_through(apply, self._meant(base, models)):
                yield replace(result, error=result.error and result.error.replace(path.name, base, 1))

    def _meant(self, name: str, models: list["_Uploaded"]) -> list["_Uploaded"]:
        if not (models := [model for model in models if self.only in (None, model.path)]):
            raise InputError(f"{name} holds no model called {self.only}")
        if (self.request.id or self.replaces) and len(models) > 1:
            raise InputError(f"an id names one mesh, and {name} holds several")
        return models

    def _member(self, source: Source) -> Credited:
        if source.error:
            raise InputError(source.error)
        file = read_mesh_file(source.absolute, self.request.photos, attached=True, reach=source.reach)
        return file, self.notes.credit(source)

    def identify(self, record: Record) -> tuple[str, Record | None]:
        """The entry that has its content, or had it when it was removed; or else an id, by its own or by its digest."""
        digest, plate = record.content
        own = record.entry.id or (digest if plate in (None, 1) else hashed(f"{digest} plate {plate}"))[:16]
        same = [each for each in self.inventory.entries(digest=digest) if each.content == record.content]
        with self.claiming:
            free = [each for each in same if each.entry.id not in self.claimed and each.digests]
            known = min(free, key=lambda each: (bool(each.fate), each.entry.id != own, each.entry.id), default=None)
            choices = (hashed(f"{own} {taken}")[:16] if taken else own for taken in count())
            self.claimed.add(entry_id := known.entry.id if known else self.inventory.new_id(choices, record))
        return entry_id, known


class _Uploaded(Incoming):
    def __init__(
        self, upload: Upload, name: str, read: Callable[[], Credited], plate: int | None, default_id: str = ""
    ) -> None:
        self.upload, self.inventory, self.read = upload, upload.inventory, read
        self.path, self.plate, self.default_id = name, plate, default_id

    def plan(self) -> Put | Record:
        upload, (file, credit) = self.upload, self.read()
        record = upload.request.record(self.default_id, self.path, file, self.plate, credit)
        record = replace(record, relative=PLATE_TITLE.sub("", self.path) if self.plate else self.path)
        if entry_id := upload.request.id or upload.replaces:
            self.before = self.inventory.entry(entry_id)
            if upload.replaces and not self.before:
                raise NotFoundError(f"no entry has the id {entry_id!r}, so nothing was replaced")
        else:
            entry_id, self.before = upload.identify(record)
            if not self.before and upload.edits != "keep" and (earlier := self._earlier_version(record, file)):
                entry_id, self.before = earlier.entry.id, earlier
        check_record(record := record.with_entry(id=entry_id))
        put = Put(record, file, in_passes=upload.request.in_passes)
        if upload.request.id:
            return replace(put, labelling="replace")
        return self.least(replace(put, revives=bool(self.before and self.before.fate)))

    def _earlier_version(self, record: Record, file: MeshFile) -> Record | None:
        """The one entry whose file's path ends as this one's does. It asks if there are several, or if it is to."""
        named = self.inventory.records(Lookup(called=file.name))
        named = [
            each
            for each in named
            if readable(each.files[0]) == readable(file.name) and each.entry.id not in self.upload.claimed
        ]
        if self.plate or any(each.entry.plate for each in named):
            projects = ([each for each in named if each.relative == path] for path in {e.relative for e in named})
            matches = (match_plates(file, _titles(record.relative, file), project) for project in projects)
            named = [match[self.plate] for match in matches if self.plate in match]
        same = [each for each in named if f"/{each.relative or each.entry.name}".endswith(f"/{record.relative}")]
        if named and (self.upload.edits == "ask" or len(same) > 1):
            named.sort(key=lambda each: (each not in same, each.entry.name))
            more = f" and {len(named) - 1} more" * (len(named) > 1)
            raise Skipped(f"the library has another file of its name, as {named[0].entry.name}{more}", named, True)
        self.upload.claimed.update(each.entry.id for each in same)
        return same[0] if same else None


def _titles(name: str, file: MeshFile) -> dict[int | None, str]:
    """Of a project's plates, by number. Any other file has one, of no number."""
    plates = {}
    if suffix_of(file.name) == ".3mf":
        with suppress(InputError), naming(file.name):  # reading it says why
            plates = plate_names(io.BytesIO(file.data))
    return {number: plate_title(name, number, title) for number, title in plates.items()} or {None: name}
