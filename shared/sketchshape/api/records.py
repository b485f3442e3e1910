"""An entry, with all that a library knows of its files."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

from sketchshape.api.files import MeshFile, Stamp, is_photo, levels_up
from sketchshape.api.options import COLOUR
from sketchshape.api.results import Entry, Pair
from sketchshape.api.shapes import Axis, MeshShape, PhotoShape, Shape, Units

_FILE_NAME = re.compile(r"\.\d?[A-Za-z]\w{1,3}( \(plate \d+.*\))?$")


def hashed(text: str) -> str:
    """What stands for a user's text in an object key or a filter."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]


def _title(name: str, folder: str) -> str:
    """A slash parts folders only before a file's name, or where the entry lies in those: "bench 1/2 scale" has none."""
    if _FILE_NAME.search(last := name.rpartition("/")[2]):
        return last
    ends = (place for place in reversed(range(len(name) - 1)) if name[place] == "/")
    return name[next((end + 1 for end in ends if f"/{folder}".endswith(f"/{name[:end]}")), 0) :]


@dataclass(frozen=True)
class Record:
    """What is stored of an entry. Its *labels* and *pairs* are what people said, and a sync looks at its *origin*.

    All else is what its file says. That file may be another than the one at its origin, if someone has replaced it.
    """

    entry: Entry
    files: tuple[str, ...]  # the mesh's base name, then its side files' relative paths
    stamps: tuple[Stamp, ...]  # of `stamped_files`, when they were read; none if that was not for this library
    linked: bool  # the library keeps no copy of the files
    relative: str = ""  # the source's path, from the name of the folder that was added
    mount: str = ""  # where the source's disk was mounted, unless that was the root
    units: Units | None = None  # that the user gave, for a format that has none
    attachments: dict[str, str] = field(default_factory=dict)  # materials' and textures' digests; empty if missing
    survey: str = field(default="", compare=False, repr=False)  # its signatures, encoded
    source_digest: str = ""  # of the source, when it was last read
    said_up: Axis | None = None  # by a user, so it holds for the file's later versions too
    stored: int = field(default=0, compare=False)  # when it got this content, in microseconds since 1970
    paint: str | None = field(
        default="", compare=False
    )  # its hash; empty without any, and None if an earlier release read the file
    doubts: dict[Axis, float] = field(default_factory=dict, compare=False)  # each likely up axis's odds, until one wins
    drawings: dict[str, float] = field(default_factory=dict)  # of its pairs: by digest, when each was kept

    def __post_init__(self) -> None:
        entry = self.entry
        folder = entry.folder if entry.title and not self.relative else (self.relative or entry.name).rpartition("/")[0]
        if (entry.folder, entry.title) != (folder, title := _title(entry.name, folder)):
            object.__setattr__(self, "entry", replace(entry, folder=folder, title=title))

    @property
    def slot(self) -> str:
        return hashed(self.entry.id)

    @property
    def place(self) -> str:
        """The slot that it is in."""
        return self.entry.trashed.key if self.entry.trashed else self.slot

    @property
    def content(self) -> tuple[str, int | None]:
        return self.entry.digest, self.entry.plate

    @property
    def labels(self) -> tuple[str, tuple[str, ...], dict[str, str], Axis | None]:
        return self.entry.name, self.entry.tags, self.entry.metadata, self.said_up

    @property
    def pairs(self) -> list[Pair]:
        """The oldest first."""
        kept, entry_id = sorted((time, digest) for digest, time in self.drawings.items()), self.entry.id
        return [Pair(hashed(digest + entry_id)[:16], entry_id, time, digest) for time, digest in kept]

    @property
    def fate(self) -> str | None:
        """Why it is not in the library, if it is not."""
        return self.entry.trashed.reason if self.entry.trashed else None

    @property
    def stamped_files(self) -> tuple[str, ...]:
        return *self.files, *self.attachments

    @property
    def present_attachments(self) -> dict[str, str]:
        return {name: digest for name, digest in self.attachments.items() if digest}

    @property
    def reach(self) -> int:
        """How many folders above its file's the highest of its textures was found."""
        return max(map(levels_up, self.present_attachments), default=0)

    @property
    def digests(self) -> set[str]:
        """Of all that it shares with other entries."""
        attached = [] if self.linked else self.present_attachments.values()
        return set() if self.fate == "left out" else {self.entry.digest, *attached, *self.drawings}

    @property
    def is_complete(self) -> bool:
        """Whether reading its file again could tell nothing new."""
        return self.is_photo or (self.entry.size is not None and self.paint is not None)

    @property
    def is_photo(self) -> bool:
        return is_photo(self.files[0])

    @property
    def shape(self) -> Shape:
        """Without paint. A mesh on its way into a library may not have its up axis yet."""
        if self.is_photo:
            return PhotoShape(self.entry.digest)
        return MeshShape(self.entry.digest, cast(Axis, self.entry.up), self.entry.plate)

    @property
    def painted(self) -> Shape | None:
        return replace(self.shape, paint=self.paint) if self.paint and isinstance(self.shape, MeshShape) else None

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return (self.shape, painted) if (painted := self.painted) else (self.shape,)

    def seen_by(self, channel: str) -> Shape | None:
        """What a channel makes its features of, if of anything."""
        return self.painted if channel == COLOUR else self.shape

    def describes(self, file: MeshFile) -> bool:
        """Whether these are its very files."""
        return file.digest == self.entry.digest and self.present_attachments.items() <= file.attachment_digests.items()

    def with_entry(self, **changes: Any) -> Self:
        return replace(self, entry=replace(self.entry, **changes))

    def with_origin_of(self, other: "Record") -> Self:
        origin = {name: getattr(other, name) for name in ("stamps", "relative", "mount", "source_digest")}
        return replace(self.with_entry(source=other.entry.source), **origin)

    def without_labels(self) -> Self:
        """For a `Put` that says nothing of them. It needs a name all the same, in case its entry is new."""
        return replace(self.with_entry(tags=(), metadata={}), said_up=None, drawings={})
