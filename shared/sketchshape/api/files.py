"""A model's files, as bytes."""

import hashlib
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

# A file's size, and when its content and its status last changed. In an archive, its size, its checksum and 0.
Stamp = tuple[int, int, int]
MISSING: Stamp = (-1, -1, 0)
PLATE_TITLE = re.compile(r" \(plate \d+[^/]*\)$")  # what the name of a project's plate ends in
MOST_LEVELS_UP = 8  # from a mesh's folder, to where its materials and textures may be
PHOTO_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".webp"})


def is_photo(name: str) -> bool:
    return name.lower().endswith(tuple(PHOTO_SUFFIXES))


def levels_up(path: str) -> int:
    """Of a normalised relative path."""
    return path.split("/").count("..")


@dataclass(frozen=True)
class MeshFile:
    """A mesh as it was saved: everything that its geometry is read from. Where photos are taken, it may be one."""

    name: str  # the base name, whose suffix gives the format
    data: bytes = field(repr=False)
    side_files: Mapping[str, bytes] = field(default_factory=dict, repr=False)  # by relative path
    # Materials and textures, by relative path. None is one that is named but missing. The digest leaves them out.
    attachments: Mapping[str, bytes | None] = field(default_factory=dict, repr=False)

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the data or, with side files, of a list of the hashes of all parts."""
        if not self.side_files:
            return hashlib.sha256(self.data).hexdigest()
        whole = hashlib.sha256(b"sketchshape mesh with side files\0" + hashlib.sha256(self.data).digest())
        for name, data in sorted(self.side_files.items()):
            whole.update(hashlib.sha256(name.encode(errors="surrogatepass")).digest())
            whole.update(hashlib.sha256(data).digest())
        return whole.hexdigest()

    @cached_property
    def attachment_digests(self) -> dict[str, str]:
        """In order of name, and empty for one that is missing."""
        ordered = sorted(self.attachments.items())
        return {name: "" if data is None else hashlib.sha256(data).hexdigest() for name, data in ordered}

    @property
    def companions(self) -> dict[str, bytes]:
        """All that is there beside the mesh itself."""
        return {**self.side_files, **{name: data for name, data in self.attachments.items() if data is not None}}

    def laid_out(self) -> dict[str, bytes]:
        """All by their paths in one folder, the mesh first. It lies as deep as its textures need."""
        folder = "model/" * max(map(levels_up, self.companions), default=0)
        return {
            posixpath.normpath(folder + name): data for name, data in {self.name: self.data, **self.companions}.items()
        }
