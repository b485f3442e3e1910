"""Files within archives, which a path names as if the archives were folders: `pack.zip/more.7z/chair.stl`."""

import errno
import io
import os
import shutil
import stat
import tempfile
import threading
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import IO

from sketchshape.api.errors import InputError
from sketchshape.api.files import Stamp
from sketchshape.geometry import seven_zip
from sketchshape.geometry.formats import limits
from sketchshape.geometry.seven_zip import Member

SUFFIXES = ".zip", ".7z", ".rar"
_UNPACKING = threading.RLock()  # so that the readers of one archive wait for one unpacking


@dataclass(frozen=True)
class Contents:
    members: dict[str, Member]  # by a relative path with forward slashes
    # Where each lies once all are unpacked end to end, and their size. A plain ZIP's can be read alone.
    stream: tuple[dict[Member, int], int] | None = None

    @cached_property
    def by_folder(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for folder, _, name in (path.rpartition("/") for path in self.members):
            names[folder].append(name)
        return names


@dataclass(frozen=True)
class Archive:
    """One version of an archive, or of an archive within it."""

    file: Path
    stamp: Stamp
    within: tuple[str, ...] = ()  # the names that lead to it through other archives

    @property
    def members(self) -> dict[str, Member]:
        return _list(self).members

    @property
    def bytes_to_unpack(self) -> int | None:
        """For any one member, unless they can be read alone."""
        return stream[1] if (stream := _list(self).stream) else None

    def inner(self, name: str) -> "Archive":
        if len(self.within) + 1 >= limits.MAX_ARCHIVE_DEPTH:
            raise InputError(
                f"it is past the limit of {limits.MAX_ARCHIVE_DEPTH} archives within each other; unpack it"
            )
        return Archive(self.file, self.stamp, (*self.within, name))

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        member = self.members[name]
        limits.check_bytes(member.size)
        if member.is_encrypted:
            raise InputError(seven_zip.ENCRYPTED)
        if not (stream := _list(self).stream):
            with _opened(self) as archive, archive.open(member.name) as alone:
                yield alone
            return
        with _UNPACKING:
            whole = _unpacked(self)
        if isinstance(whole, InputError):
            raise InputError(f"its archive cannot be unpacked, as {whole}")
        data = os.pread(whole.fileno(), member.size, stream[0][member])
        if member.checksum not in (None, zlib.crc32(data)):
            raise InputError(seven_zip.DAMAGED)
        yield io.BytesIO(data)


def is_archive(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def locate(path: Path) -> tuple[Archive, str] | None:
    """The innermost archive that a path leads into, and the rest of it. None for an ordinary path."""
    outer = next((parent for parent in path.parents if is_archive(parent.name) and parent.is_file()), None)
    if outer is None:
        return None
    archive, name = Archive(outer, stamp_of(outer.stat())), ""
    for part in path.relative_to(outer).parts:
        if is_archive(name) and name in archive.members:
            archive, name = archive.inner(name), ""
        name = f"{name}/{part}" if name else part
    return archive, name


def _member(path: Path) -> tuple[Archive, str] | None:
    if (found := locate(path)) and found[1] not in found[0].members:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return found


def names_in(folder: Path) -> list[str]:
    """Of what lies in a folder, within an archive or not."""
    if found := locate(folder / "any"):
        return _list(found[0]).by_folder.get(found[1].rpartition("/")[0], [])
    return os.listdir(folder)  # noqa: PTH208


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp(path: Path) -> Stamp:
    if found := _member(path):
        member = found[0].members[found[1]]
        return member.size, found[0].stamp[1] if member.checksum is None else member.checksum, 0
    return stamp_of(path.stat())


@contextmanager
def open_file(path: Path) -> Iterator[IO[bytes]]:
    """Within an archive or not. A pipe or a device, which might never end, is refused."""
    if not (found := _member(path)) and not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "not a regular file")
    with found[0].open(found[1]) if found else path.open("rb") as stream:
        yield stream


@lru_cache(8)
def _list(archive: Archive) -> Contents:
    if seven_zip.kind_of(file := _file(archive)) != "zip":
        return _of_stream(seven_zip.list_members(file))
    with _opened(archive) as opened:
        files = [each for each in opened.infolist() if not each.filename.endswith(("/", "\\"))]
    limits.check_limit(len(files), limits.MAX_ARCHIVE_FILES, "files", "unpack it")
    members = [Member(each.filename, each.file_size, each.CRC, bool(each.flag_bits & 1)) for each in files]
    # Python lacks deflate64, and unpacks the other methods without a bound.
    is_plain = all(each.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in files)
    return Contents(_by_path(members)) if is_plain else _of_stream(members)


def _of_stream(members: list[Member]) -> Contents:
    *starts, size = accumulate((member.size for member in members), initial=0)
    limits.check_limit(size, limits.MAX_ARCHIVE_BYTES, "bytes", "unpack it")
    return Contents(_by_path(members), (dict(zip(members, starts, strict=True)), size))


def _by_path(members: list[Member]) -> dict[str, Member]:
    paths = (member.name.replace("\\", "/").split("/") for member in members)
    names = ("/".join(part for part in path if part not in ("", ".", "..")) for path in paths)
    return {name: member for name, member in zip(names, members, strict=True) if name and not member.is_link}


@contextmanager
def _opened(archive: Archive) -> Iterator[zipfile.ZipFile]:
    try:
        try:  # macOS writes UTF-8, and does not set the flag that says so
            opened = zipfile.ZipFile(_file(archive), metadata_encoding="utf-8")
        except UnicodeDecodeError:
            opened = zipfile.ZipFile(_file(archive))
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        kind = (archive.file.name, *archive.within)[-1].rpartition(".")[2].upper()
        raise InputError(f"it is not a whole {kind} archive ({error}); copy or download it again") from None
    with opened:
        yield opened


def _file(archive: Archive) -> Path:
    return Path(_copied_out(archive).name) if archive.within else archive.file


@lru_cache(limits.MAX_ARCHIVE_DEPTH + 1)
def _copied_out(archive: Archive) -> IO[bytes]:
    """An inner archive, so that it is not unpacked again for each of its members. It goes when it leaves the cache."""
    *above, name = archive.within
    copy = tempfile.NamedTemporaryFile()  # noqa: SIM115
    # Whatever is wrong with a damaged one is reported when it is opened.
    outer = Archive(archive.file, archive.stamp, tuple(above))
    with suppress(zipfile.BadZipFile, zlib.error, EOFError), outer.open(name) as stream:
        shutil.copyfileobj(stream, copy)
    copy.flush()
    return copy


@lru_cache(limits.MAX_ARCHIVE_DEPTH)
def _unpacked(archive: Archive) -> IO[bytes] | InputError:
    """A refusal is kept too, or each member would try again."""
    whole = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        seven_zip.unpack(_file(archive), archive.bytes_to_unpack or 0, whole)
    except InputError as refusal:
        whole.close()
        return refusal
    whole.flush()
    return whole
