"""What a library hands back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Literal, Self

from sketchshape.api.shapes import Axis, Extra, Size

Status = Literal["added", "updated", "unchanged", "refused", "removed", "moved", "skipped", "listed"]
Problem = Literal["missing", "corrupt", "outdated"]
Remedy = Literal["found", "rebuilt", "restored", "set aside"]
# Someone removed it; its file is gone; its file was replaced; its labels were too; or, once the trash has dropped it,
# all that is left is a note that keeps its file out of a sync.
TrashReason = Literal["removed", "gone", "replaced", "overwritten", "left out"]
# Of an entry; "dropped" is for good. The last five are of a whole library.
Action = Literal[
    "added", "replaced", "changed", "moved", "paired", "unpaired", "removed", "restored", "dropped",
    "reindexed", "repaired", "created", "deleted", "reopened",
]  # fmt: skip
Progress = Callable[[int, int], None]  # told how many steps are done, and how many there are


@dataclass(frozen=True)
class Trashed:
    """How an entry, or a version of one, came to be in the trash."""

    key: str  # by which it is shown, downloaded, restored or dropped
    reason: TrashReason
    time: int  # in seconds since 1970
    by: str = ""  # the name of the API key, if one was used


@dataclass(frozen=True)
class Entry:
    """One shape in a library. What is worked out from its content does not count when two are compared."""

    id: str
    name: str
    source: str  # the absolute path of its file, which may lead into an archive
    digest: str  # of the file's content, geometry side files included
    tags: tuple[str, ...]
    metadata: dict[str, str]
    triangles: int | None
    up: Axis | None  # the file's axis that is shown pointing up; a stored mesh always has one, and a photo none
    size: Size | None = field(default=None, compare=False)  # the sides of its bounds, along the file's X, Y and Z
    units: Literal["mm"] | None = field(default=None, compare=False)  # of the size; None if it is as the file wrote it
    words: tuple[str, ...] = field(default=(), compare=False)  # what the model takes it for, the likeliest first
    plate: int | None = None  # its number, in a slicer's project that has several
    revision: int = field(default=0, compare=False)  # it rises whenever its name, tags, metadata or up axis is changed
    trashed: Trashed | None = None
    colours: tuple[str, ...] = field(default=(), compare=False)  # its main ones by name, the commonest first
    family: str = field(default="", compare=False)  # which painted entries of one shape share
    waiting: tuple[str, ...] = field(default=(), compare=False)  # the channels that have yet to see it
    left_out: tuple[Extra, ...] = field(default=(), compare=False)  # what its file holds besides the model
    straightened: Size | None = field(default=None, compare=False)  # its size along its own axes, if it lay tilted
    # Any of "author", "licence", "copyright" and "url", as its file says, or else as the notes named in "from" do.
    credit: dict[str, str] = field(default_factory=dict)
    folder: str = field(default="", compare=False)  # as filters have it
    title: str = field(default="", compare=False)  # its name without its folders


@dataclass(frozen=True)
class Hit:
    """An entry that a search found, with the camera from which it looks most like the query."""

    id: str
    name: str
    score: float  # higher is better; comparable only within one search
    azimuth: float | None
    elevation: float | None
    tags: tuple[str, ...]
    metadata: dict[str, str]
    roll: float | None = None  # degrees clockwise, by which that camera's picture is turned to lie as the query does
    good: bool | None = None  # whether it is a good match, whatever the others are; None if the model cannot say
    size: Size | None = field(default=None, compare=False)
    source: str = field(default="", compare=False)
    units: Literal["mm"] | None = field(default=None, compare=False)
    colours: tuple[str, ...] = field(default=(), compare=False)
    family: str = field(default="", compare=False)
    folder: str = field(default="", compare=False)
    title: str = field(default="", compare=False)
    scale: float | None = field(default=None, compare=False)  # at which it holds the part, if that is not its own

    @classmethod
    def of(cls, entry: Entry, score: float, camera: Sequence[float | None], good: bool | None) -> Self:
        shared = {each.name: getattr(entry, each.name) for each in fields(cls) if hasattr(entry, each.name)}
        return cls(**shared, score=score, azimuth=camera[0], elevation=camera[1], roll=camera[2], good=good)


class Hits(list[Hit]):
    """A search's, best first. `waiting` entries pass its filters too, but are not yet embedded far enough for it."""

    def __init__(self, hits: Iterable[Hit] = (), waiting: int = 0) -> None:
        super().__init__(hits)
        self.waiting = waiting


@dataclass(frozen=True)
class Pair:
    """A drawing that someone kept with the entry that it meant."""

    id: str
    entry: str  # its id
    time: float  # when it was kept, in seconds since 1970
    digest: str  # of the drawing, which other entries' pairs may have too


@dataclass(frozen=True)
class DuplicateGroup:
    """Copies of one file, or of one part however it is turned, saved or tessellated; or one entry of each variant."""

    kind: Literal["file", "shape", "variant"]
    ids: tuple[str, ...]
    names: tuple[str, ...]  # in the same order
    differences: tuple[str, ...] = ()  # of each variant from the first, such as "mirrored, 2 times the size"


@dataclass(frozen=True)
class AddResult:
    """What became of one file."""

    path: str
    status: Status
    id: str | None = None
    triangles: int | None = None
    error: str | None = None
    namesakes: tuple[str, ...] = ()  # the ids of entries with the file name of an upload that was skipped to ask


@dataclass(frozen=True)
class Damage:
    """A stored object that is not as it should be, and what a repair did about it."""

    key: str  # the object's, which in a folder is its path; or "index"
    problem: Problem
    ids: tuple[str, ...] = ()  # of the entries that it touches, as far as they are known
    names: tuple[str, ...] = ()  # in the same order
    outcome: Remedy = "found"  # "restored" is from the file that it was added from


@dataclass(frozen=True)
class Event:
    """Who changed what, and when."""

    time: float  # in seconds since 1970
    by: str  # the name of the API key, if one was used
    action: Action
    id: str = ""  # of the entry, unless it is of the whole library
    name: str = ""
    # What differs, by "name", "tags" (a JSON list), "metadata.KEY", "pair.ID", "up", "digest", "source" or "model".
    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class LibraryInfo:
    """One of a server's libraries, as one key sees it."""

    name: str
    scopes: tuple[str, ...]
    entries: int
    deleted: int | None = None  # in seconds since 1970, while it can still be restored


@dataclass(frozen=True)
class Page:
    """Some entries in a row."""

    entries: list[Entry]
    total: int  # that pass the same filters


@dataclass(frozen=True)
class Labels:
    """The commonest of each kind, with the number of entries that have it. A folder counts those below it too."""

    folders: dict[str, int]
    tags: dict[str, int]
    words: dict[str, int]
    colours: dict[str, int]


@dataclass(frozen=True)
class Overview:
    """A library's state, and what its model can do."""

    entries: int
    revision: str  # it is new after each change
    reads_words: bool
    refines: bool
    takes_photos: bool
    waiting: dict[str, int]  # for each channel that has yet to see some entries, how many
