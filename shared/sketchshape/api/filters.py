"""Which entries are meant, by what is known of them. None of it ever feeds a score."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Literal, Self

from sketchshape.api import limits
from sketchshape.api.errors import InputError

Order = Literal["name", "folder", "largest", "smallest", "triangles"]
SizeRange = tuple[float | None, float | None]  # of the longest side; None leaves an end open


@dataclass(frozen=True)
class Selection:
    """The entries that meet every condition that is set."""

    tags: tuple[str, ...] = ()
    name: str | None = None  # words and part numbers, in names, folders, tags and metadata
    size: SizeRange | None = None
    folder: str | None = None  # or one below it
    word: str | None = None  # one that is suggested for it
    called: str | None = None  # exactly its name, or its file's
    digest: str | None = None
    sources: tuple[str, ...] = ()  # any of these paths

    def __post_init__(self) -> None:
        limits.check_tags(self.tags)
        if self.name is not None:
            limits.check_words(self.name, "the name")
        for what, text in {"a folder": self.folder, "a word": self.word}.items():
            if text is not None:
                limits.check_text(what, text, limits.MAX_NAME_BYTES)
        if self.size is not None:
            _check_size(self.size)

    @classmethod
    def of(
        cls,
        tags: Iterable[str],
        name: str | None,
        size: SizeRange | None,
        folder: str | None = None,
        word: str | None = None,
    ) -> Self:
        return cls(limits.check_tags(tags), name, size, folder, word)

    @property
    def is_more_than_tags(self) -> bool:
        return self != Selection(self.tags)


def _check_size(size: object) -> None:
    if not (isinstance(size, tuple | list) and len(size) == 2 and all(map(_is_an_end, size))):
        raise InputError(f"size must be a least and a most, each a number from 0 or None, not {size!r:.40}")
    if size[1] is not None and (size[0] or 0) > size[1]:
        raise InputError(f"size runs from the least to the most, and {size[0]:g} is more than {size[1]:g}")


def _is_an_end(end: object) -> bool:
    return end is None or (isinstance(end, Real) and 0 <= float(end) <= math.inf)
