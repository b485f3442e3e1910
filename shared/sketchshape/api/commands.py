"""The only ways to change a library. Each says what is to differ, and can be carried out twice to the same end."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from sketchshape.api import limits
from sketchshape.api.errors import ConflictError, InputError, NotFoundError
from sketchshape.api.files import MeshFile
from sketchshape.api.options import Repair
from sketchshape.api.queries import Drawing
from sketchshape.api.records import Record, hashed
from sketchshape.api.shapes import Axis

# What a `Put`'s labels do to those that its entry has.
# "add": its tags, metadata and up axis are added, and the name stays.
# "replace": they take the others' place.
# "merge": it is a copy from elsewhere. Nothing is dropped, and where the two differ the later one counts.
# An entry keeps its pairs under all three, and only a merge brings any.
Labelling = Literal["add", "replace", "merge"]


@dataclass(frozen=True)
class Command:
    by: str = field(default="", kw_only=True)  # the name of the API key that sent it, if one did


@dataclass(frozen=True)
class Put(Command):
    """Give an entry a file. With no bytes, it says only where the file that the entry has now lies."""

    record: Record
    file: MeshFile | None = None
    normal_form: bytes | None = None  # the render mesh, or a photo's grey square, if that exists already
    painted_form: bytes | None = None  # the render mesh with its paint
    features: Mapping[str, bytes] = field(default_factory=dict)  # by the fingerprint of the channel that made them
    labelling: Labelling = "add"
    revives: bool = False  # its entry, if someone has removed that
    usual_up: Axis | None = None  # of the files that it lay among, which counts if nothing says its own
    in_passes: bool = False  # a new entry is listed at once, and embedded later
    drawings: Mapping[str, bytes] = field(default_factory=dict)  # of its record's pairs, by digest

    @property
    def id(self) -> str:
        return self.record.entry.id

    @property
    def has_bytes(self) -> bool:
        return self.file is not None or self.normal_form is not None


@dataclass(frozen=True)
class Patch(Command):
    """Change an entry's labels, as they are by then. Whole values come first, then what goes, then what is added."""

    id: str
    name: str | None = None
    tags: tuple[str, ...] | None = None
    metadata: Mapping[str, str] | None = None
    up: Axis | None = None
    add_tags: tuple[str, ...] = ()
    remove_tags: tuple[str, ...] = ()
    set_metadata: Mapping[str, str] = field(default_factory=dict)
    unset_metadata: tuple[str, ...] = ()
    revision: int | None = None  # that the caller saw, if it is to be refused when the labels have changed since
    add_pair: Drawing | None = None  # as a search compared it
    remove_pairs: tuple[str, ...] = ()  # by their ids

    def __post_init__(self) -> None:
        limits.check_id(self.id)
        if self.name is not None:
            limits.check_text("a name", self.name, limits.MAX_NAME_BYTES)
        if self.up is not None:
            limits.check_choice("up", self.up, Axis)
        if self.revision is not None:
            limits.check_count("a revision", self.revision, 0, 1 << 62)
        for name in ("tags", "add_tags", "remove_tags", "unset_metadata", "remove_pairs"):
            if (texts := getattr(self, name)) is not None:
                is_new = name in ("tags", "add_tags")
                object.__setattr__(self, name, limits.check_tags(texts) if is_new else limits.check_texts(name, texts))
        for pairs in (self.metadata or {}, self.set_metadata):
            limits.check_metadata(pairs)


@dataclass(frozen=True)
class Remove(Command):
    """Move an entry to the trash, or drop it and its versions for good. With an `item` of the trash, drop that."""

    id: str
    for_good: bool = False
    item: str = ""
    file_is_gone: bool = False  # so that a sync brings the entry back with its file

    def __post_init__(self) -> None:
        _check_item(self.id, self.item)


@dataclass(frozen=True)
class Restore(Command):
    """Bring back an `item` of the trash or, without one, an entry as it was last removed."""

    id: str
    item: str = ""

    def __post_init__(self) -> None:
        _check_item(self.id, self.item)


@dataclass(frozen=True)
class Reindex(Command):
    """Build the index again or, given a model folder's files, move the library to that model."""

    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Check(Command):
    repair: Repair = "nothing"


def _check_item(entry_id: str, item: str) -> None:
    limits.check_id(entry_id)
    if item and not re.fullmatch(rf"(t\d{{12,16}}|x)-{hashed(entry_id)}", item, re.ASCII):
        raise InputError(f"{item!r:.60} is no key in the trash of the id {entry_id!r}")


EntryCommand = Put | Patch | Remove | Restore
LibraryCommand = Reindex | Check
Refusal = InputError | NotFoundError | ConflictError  # of one command, which stops no other
REFUSALS = InputError, NotFoundError, ConflictError
# Works out a command, which may take reading files or asking a server, so it is called in whichever thread suits.
# It gives a plain record if there is nothing to do, and may raise a refusal.
Plan = Callable[[], EntryCommand | Record]
Outcome = Record | Refusal | None  # the entry afterwards, if there is one
