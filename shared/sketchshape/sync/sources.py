"""Finding the models that a caller means: in folders, in archives and on a project's plates. None goes unmentioned."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count, takewhile
from pathlib import Path

from sketchshape.api.errors import InputError
from sketchshape.api.files import MISSING, Stamp
from sketchshape.api.limits import MAX_NAME_BYTES
from sketchshape.api.records import hashed
from sketchshape.geometry import archives
from sketchshape.geometry.archives import Archive, is_archive
from sketchshape.geometry.files import check_suffix, naming, suffixes
from sketchshape.geometry.formats import limits
from sketchshape.geometry.formats.registry import MESH_SUFFIXES, SURFACE_SUFFIXES, UNREAD_SUFFIXES, suffix_of
from sketchshape.geometry.formats.threemf import plate_names

RECYCLE_BINS = frozenset({"$recycle.bin", "recycler", "#recycle", "@recycle", "network trash folder"})


@dataclass(frozen=True)
class Source:
    """A model, or a place that should have had one."""

    path: Path  # as the caller would write it
    absolute: Path
    name: str
    error: str | None = None  # why it is not worth reading, or why this folder or archive could not be searched
    is_skippable: bool = False  # if it cannot be read, that is no failure: it only looked like a model
    plate: int | None = None
    relative: str = ""  # its path from the name of the folder that was given
    mount: str = ""  # where its disk is mounted, unless that is the root
    place: Path | None = None  # the file or folder that the caller named

    @property
    def reach(self) -> int:
        """How many folders above it lie within what the caller named, and within its archive."""
        folders = self.path.relative_to(self.place or self.path).parts[:-1]
        return sum(1 for _ in takewhile(lambda name: not is_archive(name), reversed(folders)))

    def default_ids(self) -> Iterator[str]:
        """The first, unless an entry that has moved away still has that."""
        place = str(self.absolute) + ("" if self.plate in (None, 1) else f"\0plate {self.plate}")
        return (hashed(place + "\0" * taken)[:16] for taken in count())


def find_sources(paths: Iterable[Path], photos: bool = False, plates: bool = True) -> list[Source]:
    """Each file named, and each model (with `photos`, each photo too) below a folder named, once, in a stable order."""
    found: dict[tuple[Path, int | None], Source] = {}
    mount_of = cache(_mount_of)
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (it never raises)
            sources, absolute = list(_walk(path, photos)), path.resolve()
            if all(source.error and source.is_skippable for source in sources):
                error = f"{path} holds no mesh files{' or photos' if photos else ''} ({', '.join(suffixes(photos))})"
                sources.append(Source(path, absolute, path.name, error))
        else:
            absolute = path.parent.resolve()
            sources = list(_within(Source(path, absolute / path.name, readable(path.name)), photos))
        for source in sources:
            relative = readable(f"{absolute.name}/{source.name}")
            source = replace(source, place=path, relative=relative, mount=mount_of(source.absolute.parent))
            for each in _plates(source) if plates else [source]:
                found.setdefault((each.absolute, each.plate), each)
    return list(found.values())


def find_meshes(folders: Iterable[Path], photos: bool = False) -> list[Path]:
    """Just the files that may be read, for those who make no entries of them."""
    sources = find_sources(folders, photos, plates=False)
    if errors := [source.error for source in sources if source.error and not source.is_skippable]:
        raise InputError(errors[0])
    return [source.path for source in sources if not source.error]


def looks_like_a_model(name: str, photos: bool) -> bool:
    return suffix_of(name) in suffixes(photos) or suffix_of(name) in UNREAD_SUFFIXES or is_archive(name)


def walk_files(root: Path, failures: list[OSError]) -> Iterator[Path]:
    """All but hidden ones, through links too."""
    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=failures.append, followlinks=True):
        if (real := Path(folder).resolve()) in seen:  # a link can lead back up
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(name))
        yield from (Path(folder, name) for name in sorted(names) if not is_hidden(name))


def _walk(root: Path, photos: bool) -> Iterator[Source]:
    absolute, failures = root.resolve(), list[OSError]()

    def source(path: Path, error: str | None = None, is_skippable: bool = False) -> Source:
        below = path.relative_to(root)
        return Source(path, absolute / below, readable(below.as_posix()), error, is_skippable)

    for path in walk_files(root, failures):
        if not looks_like_a_model(path.name, photos):
            continue
        if _is_binned(path.relative_to(root).parts):
            yield source(path, f"{path.name}: it is in a recycle bin", True)
        else:
            suffix = suffix_of(path.name)
            is_skippable = suffix not in suffixes(photos) or suffix in MESH_SUFFIXES - SURFACE_SUFFIXES
            yield from _within(source(path, None, is_skippable), photos)
    for failure in failures:
        error = f"{failure.filename} cannot be read ({failure.strerror})"
        yield source(path := Path(failure.filename), error, _is_binned(path.relative_to(root).parts))


def _within(source: Source, photos: bool) -> Iterator[Source]:
    """An archive's models, or else the file itself."""
    if not is_archive(source.path.name):
        yield _checked(source, photos)
        return
    try:
        with naming(source.path.name):
            try:
                whole, within = archives.stamp(source.absolute), archives.locate(source.absolute)
                archive = within[0].inner(within[1]) if within else Archive(source.absolute, whole)
                members = _Unpacking(photos).members(source, archive)
            except OSError as error:
                raise InputError(f"it cannot be read ({error.strerror}); check the path and its permissions") from None
            if not members:
                raise InputError("it holds no models")
    except InputError as error:
        members = [replace(source, error=str(error))]
    yield from members


class _OverTheLimit(InputError):
    """Of a whole archive, so it is no fault of the one within it that was reached last."""


class _Unpacking:
    """Lists one archive and those within it, by the sizes that they declare."""

    def __init__(self, photos: bool) -> None:
        self.photos, self.bytes, self.files = photos, 0, 0

    def members(self, outer: Source, archive: Archive) -> list[Source]:
        listed = archive.members
        names = [name for name in sorted(listed) if not any(map(is_hidden, name.split("/")))]
        names = [name for name in names if looks_like_a_model(name, self.photos)]
        self.files += len(listed)
        self.bytes += archive.bytes_to_unpack or sum(listed[name].size for name in names)
        try:
            limits.check_limit(self.files, limits.MAX_ARCHIVE_FILES, "files", "unpack it")
            limits.check_limit(self.bytes, limits.MAX_ARCHIVE_BYTES, "bytes of models", "unpack it")
        except InputError as error:
            raise _OverTheLimit(error) from None
        found = []
        for name in names:
            source = Source(outer.path / name, outer.absolute / name, readable(f"{outer.name}/{name}"), None, True)
            try:
                found += (
                    self.members(source, archive.inner(name)) if is_archive(name) else [_checked(source, self.photos)]
                )
            except _OverTheLimit:
                raise
            except InputError as error:
                found.append(replace(source, error=f"{source.path.name}: {error}"))
        return found


def _checked(source: Source, photos: bool) -> Source:
    try:
        with naming(source.path.name):
            check_suffix(source.path.name, photos)
    except InputError as error:
        return replace(source, error=str(error))
    return source


def _plates(source: Source) -> list[Source]:
    names: dict[int, str] = {}
    if not source.error and suffix_of(source.name) == ".3mf":
        with suppress(InputError), naming(source.name), archives.open_file(source.absolute) as file:  # reading says why
            names = plate_names(file)
    return [replace(source, plate=n, name=plate_title(source.name, n, name)) for n, name in names.items()] or [source]


def plate_title(file: str, number: int, name: str) -> str:
    return readable(f"{file} (plate {number}{': ' * bool(name)}{name[:100].replace('/', ' ')})")


def _is_binned(parts: Iterable[str]) -> bool:
    return any(part.lower() in RECYCLE_BINS for part in parts)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def readable(name: str) -> str:
    """A file's name can be any bytes, and a path any length; an entry's name is bounded text in NFC."""
    text = unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace"))
    return text.encode()[-MAX_NAME_BYTES:].decode(errors="ignore")


def _mount_of(folder: Path) -> str:
    real = Path(os.path.realpath(folder))
    return next((str(place) for place in [real, *real.parents][:-1] if os.path.ismount(place)), "")


def stamp(path: Path) -> Stamp:
    try:
        return archives.stamp(path)
    except (OSError, ValueError):
        return MISSING


def is_gone(path: Path) -> bool:
    """False for a file that merely cannot be reached."""
    try:
        archives.stamp(path)
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
