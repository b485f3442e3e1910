"""Finding the mesh files that a caller means, and telling whether one has changed."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sketchshape.geometry.files import suffixes
from sketchshape.limits import MAX_NAME_BYTES
from sketchshape.storage.layout import hashed

Stamp = tuple[int, int]
MISSING: Stamp = (-1, -1)


@dataclass(frozen=True)
class Source:
    path: Path  # as the caller would write it
    absolute: Path
    name: str
    error: str | None = None  # why this place, which may be a folder, could not be searched

    @property
    def default_id(self) -> str:
        return hashed(str(self.absolute))[:16]


def find_sources(paths: Iterable[Path], photos: bool = False) -> list[Source]:
    """Each file named, and each mesh (with `photos`, each photo too) below a folder named, once, in a stable order."""
    found: dict[Path, Source] = {}
    wanted = suffixes(photos)
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (it never raises)
            error = f"{path} holds no mesh files{' or photos' if photos else ''} ({', '.join(wanted)})"
            sources = list(_walk(path, wanted)) or [Source(path, path.resolve(), path.name, error)]
        else:
            sources = [Source(path, path.parent.resolve() / path.name, _readable(path.name))]
        for source in sources:
            found.setdefault(source.absolute, source)
    return list(found.values())


def _walk(root: Path, wanted: list[str]) -> Iterator[Source]:
    absolute, seen = root.resolve(), set()
    failures: list[OSError] = []

    def source(path: Path, error: str | None = None) -> Source:
        below = path.relative_to(root)
        return Source(path, absolute / below, _readable(below.as_posix()), error)

    for folder, subfolders, names in os.walk(root, onerror=failures.append, followlinks=True):
        if (real := Path(folder).resolve()) in seen:  # a link can lead back up
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not _hidden(name))
        for name in sorted(names):
            if not _hidden(name) and Path(name).suffix.lower() in wanted:
                yield source(Path(folder, name))
    for failure in failures:
        yield source(Path(failure.filename), f"{failure.filename} cannot be read ({failure.strerror})")


def _hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _readable(name: str) -> str:
    """A file's name can be any bytes, and a path any length; an entry's name is bounded text."""
    return os.fsencode(name).decode(errors="replace").encode()[-MAX_NAME_BYTES:].decode(errors="ignore")


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return MISSING
    return status.st_size, status.st_mtime_ns


def is_gone(path: Path) -> bool:
    """False for a file that merely cannot be reached."""
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
