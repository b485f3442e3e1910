"""The licences and read-me files that come with downloads."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from sketchshape.api.errors import InputError
from sketchshape.geometry import archives
from sketchshape.geometry.credits import MAX_NOTE_BYTES, NOTE, noted_credit
from sketchshape.geometry.files import naming
from sketchshape.sync.sources import Source

LEVELS, MOST_NOTES = 3, 8  # folders above a model that may speak for it, and notes that are read in each


class Notes:
    """Of the folders in one sync, each read once. The nearest that says anything counts."""

    def __init__(self) -> None:
        self._of_folder = cache(_read)

    def credit(self, source: Source, unpacking: bool = True) -> dict[str, str]:
        """Without `unpacking`, nothing is read from an archive."""
        if not unpacking and archives.locate(source.absolute):
            return {}
        return next(filter(None, map(self._of_folder, source.absolute.parents[: 1 + min(source.reach, LEVELS)])), {})


def credit_among(files: Mapping[str, bytes]) -> dict[str, str]:
    """Of those that are given with an upload, by their paths from its folder."""
    for folder in ("../" * levels for levels in range(1 + LEVELS)):
        names = {path.removeprefix(folder): its for path, its in files.items() if path.startswith(folder)}
        if credit := noted_credit(
            {name: its for name, its in names.items() if "/" not in name and NOTE.fullmatch(name)}
        ):
            return credit
    return {}


def _read(folder: Path) -> dict[str, str]:
    notes = {}
    with suppress(OSError, InputError):
        for name in sorted(filter(NOTE.fullmatch, archives.names_in(folder)))[:MOST_NOTES]:
            if not (folder / name).is_symlink():  # which may lead to anything
                with suppress(InputError), naming(name), archives.open_file(folder / name) as stream:
                    notes[name] = stream.read(MAX_NOTE_BYTES)
    return noted_credit(notes)
