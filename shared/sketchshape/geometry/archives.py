"""Files within ZIP archives, which a path names as if the archives were folders: `pack.zip/more.zip/chair.stl`."""

import errno
import os
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO

from sketchshape.api.errors import InputError
from sketchshape.api.files import Stamp
from sketchshape.geometry.formats import limits


@dataclass(frozen=True)
class Archive:
    """One version of a ZIP file, or of a ZIP within it."""

    file: Path
    stamp: Stamp
    within: tuple[str, ...] = ()  # the names that lead to it through other archives

    @property
    def members(self) -> dict[str, zipfile.ZipInfo]:
        """Its files, by a relative path with forward slashes."""
        return _list(self)

    def inner(self, name: str) -> "Archive":
        if len(self.within) + 1 >= limits.MAX_ARCHIVE_DEPTH:
            raise InputError(
                f"it is past the limit of {limits.MAX_ARCHIVE_DEPTH} archives within each other; unpack it"
            )
        return Archive(self.file, self.stamp, (*self.within, name))

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        member = self.members[name]
        limits.check_bytes(member.file_size)
        if member.flag_bits & 1:
            raise InputError("it is encrypted; unpack it with its password")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without a bound
            raise InputError("it is compressed in a way that is not read; unpack it, or pack it again as a plain ZIP")
        with _opened(self) as archive, archive.open(member) as stream:
            yield stream


def is_archive(name: str) -> bool:
    return name.lower().endswith(".zip")


def locate(path: Path) -> tuple[Archive, str] | None:
    """The innermost archive that a path leads into, and the member's name there. None for an ordinary path."""
    outer = next((parent for parent in path.parents if is_archive(parent.name) and parent.is_file()), None)
    if outer is None:
        return None
    archive, name = Archive(outer, stamp_of(outer.stat())), ""
    for part in path.relative_to(outer).parts:
        if is_archive(name) and name in archive.members:
            archive, name = archive.inner(name), ""
        name = f"{name}/{part}" if name else part
    if name not in archive.members:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return archive, name


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp(path: Path) -> Stamp:
    if found := locate(path):
        member = found[0].members[found[1]]
        return member.file_size, member.CRC, 0
    return stamp_of(path.stat())


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    """Within an archive or not. A pipe or a device, which might never end, is refused."""
    if not (found := locate(path)) and not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "not a regular file")
    with found[0].open(found[1]) if found else path.open("rb") as stream:
        yield stream


@lru_cache(8)
def _list(archive: Archive) -> dict[str, zipfile.ZipInfo]:
    with _opened(archive) as opened:
        files = [member for member in opened.infolist() if not member.filename.endswith(("/", "\\"))]
    limits.check_limit(len(files), limits.MAX_ARCHIVE_FILES, "files", "unpack it")
    paths = (member.filename.replace("\\", "/").split("/") for member in files)
    names = ("/".join(part for part in path if part not in ("", ".", "..")) for path in paths)
    return {name: member for name, member in zip(names, files, strict=True) if name}


@contextmanager
def _opened(archive: Archive) -> Iterator[zipfile.ZipFile]:
    file = _unpacked(archive).name if archive.within else archive.file
    try:
        opened = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise InputError(f"it is not a whole ZIP archive ({error}); copy or download it again") from None
    with opened:
        yield opened


@lru_cache(limits.MAX_ARCHIVE_DEPTH + 1)
def _unpacked(archive: Archive) -> IO[bytes]:
    """An inner archive, so that it is not unpacked again for each of its members. It goes when it leaves the cache."""
    *above, name = archive.within
    copy = tempfile.NamedTemporaryFile(suffix=".zip")  # noqa: SIM115
    # Whatever is wrong with a damaged one is reported when it is opened.
    outer = Archive(archive.file, archive.stamp, tuple(above))
    with suppress(zipfile.BadZipFile, zlib.error, EOFError), outer.open(name) as stream:
        shutil.copyfileobj(stream, copy)
    copy.flush()
    return copy
