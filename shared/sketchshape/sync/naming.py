"""Which entry a caller means by an id, a name or a key in the trash."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from sketchshape.api import limits
from sketchshape.api.errors import NotFoundError
from sketchshape.api.files import MISSING
from sketchshape.api.filters import Lookup, Shelf
from sketchshape.api.queries import GivenShape, StoredShape
from sketchshape.api.records import Record
from sketchshape.api.results import Entry
from sketchshape.catalog.layout import is_trash_key
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import read_given_shape
from sketchshape.sync.sources import stamp


@dataclass(frozen=True)
class Names:
    """Of one library. An id comes before a name."""

    find: Callable[[str], Record]  # by an id, or a key in the trash
    records: Callable[[Lookup], list[Record]]

    def entry(self, name: str) -> Entry:
        try:
            return self.find(name).entry
        except NotFoundError:
            if named := self._named(name):
                return named
            raise

    def any_id(self, name: str) -> str:
        """Of an entry that may be in the trash, or gone for good."""
        limits.check_text("an id or a name", name, limits.MAX_NAME_BYTES)
        with suppress(NotFoundError):
            return self.find(name).entry.id
        return named.id if (named := self._named(name) or self._named(name, "trash")) else name

    def shape(self, name: str | os.PathLike[str] | StoredShape | GivenShape) -> StoredShape | GivenShape:
        """It may be a mesh file's path too."""
        if isinstance(name, StoredShape | GivenShape):
            return name
        if isinstance(name, str):
            with suppress(NotFoundError):
                return StoredShape(self.find(name).entry.id)
            if not os.path.exists(name):  # noqa: PTH110 (it never raises)
                if named := self._named(name):
                    return StoredShape(named.id)
                if stamp(Path(name)) == MISSING:
                    raise NotFoundError(
                        f"{name!r} is neither an entry's id nor a mesh file, and no entry has that name"
                    )
        return read_given_shape(read_mesh_file(Path(name), attached=True))

    def in_trash(self, name: str) -> list[Record]:
        if is_trash_key(name):
            return [self.find(name)]
        limits.check_text("an id or a name", name, limits.MAX_NAME_BYTES)
        if found := self.records(Lookup(shelf="trash", ids=(name,))):
            return found
        return self.in_trash(named.id) if (named := self._named(name, "trash")) else []

    def _named(self, name: str, shelf: Shelf = "library") -> Entry | None:
        """By its whole name or, failing that, by the part after its folders."""
        found = [record.entry for record in self.records(Lookup(shelf=shelf, called=name))] if name else []
        found = list(
            {
                entry.id: entry
                for entry in [e for e in found if normalize("NFC", e.name) == normalize("NFC", name)] or found
            }.values()
        )
        if len(found) > 1:
            some = ", ".join(f"{entry.id} ({entry.name})" for entry in found[:5])
            raise NotFoundError(f"{len(found):,} entries are called {name!r}; give an id, such as {some}")
        return found[0] if found else None
