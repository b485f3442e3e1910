"""Which entries are meant, by what is known of them. None of it ever feeds a score."""

import math
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Literal

from sketchshape.api import limits
from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Colour

Order = Literal["name", "folder", "largest", "smallest", "triangles"]
SizeRange = tuple[float | None, float | None]  # of the longest side; None leaves an end open
SizeUnits = Literal["mm", "none"]
Shelf = Literal["library", "trash", "anywhere"]  # the last also has the notes of files that a sync leaves out
Texts = tuple[str, ...]
ANY_PAIR = "*"


@dataclass(frozen=True)
class Filter:
    """The entries that meet every condition that is set.

    Each face offers these fields by their names, so a new one needs only its SQL and its lines in the proto.
    """

    tags: Texts = field(default=(), metadata={"only": "with every tag given"})
    any_tags: Texts = field(default=(), metadata={"only": "with any of these tags"})
    not_tags: Texts = field(default=(), metadata={"only": "with none of these tags"})
    name: str | None = field(default=None, metadata={"only": "with each of these words or numbers in their labels"})
    not_name: str | None = field(default=None, metadata={"only": "with none of these words or numbers in their labels"})
    folder: str | None = field(default=None, metadata={"only": "in or below this folder"})
    any_folders: Texts = field(default=(), metadata={"only": "in or below any of these folders"})
    not_folders: Texts = field(default=(), metadata={"only": "in or below none of these folders"})
    word: str | None = field(default=None, metadata={"only": "for which the model suggests this word"})
    any_words: Texts = field(default=(), metadata={"only": "for which the model suggests any of these words"})
    not_words: Texts = field(default=(), metadata={"only": "for which the model suggests none of these words"})
    colour: str | None = field(default=None, metadata={"only": "with much of this colour, such as red"})
    any_colours: Texts = field(default=(), metadata={"only": "with much of any of these colours"})
    not_colours: Texts = field(default=(), metadata={"only": "with little of each of these colours"})
    size: SizeRange | None = field(default=None, metadata={"only": "whose longest side is in this range"})
    units: SizeUnits | None = field(default=None, metadata={"only": "whose size is in mm, or has no units"})

    def __post_init__(self) -> None:
        for each in fields(Filter):
            value = getattr(self, each.name)
            if each.type is Texts:
                object.__setattr__(self, each.name, limits.check_texts(each.name, value or ()))
            elif each.type == str | None and value is not None:
                limits.check_text(f"the {each.name}", value, limits.MAX_NAME_BYTES)
        limits.check_tags(self.tags)
        for words in filter(None, (self.name, self.not_name)):
            limits.check_words(words, "the name")
        for colour in filter(None, (self.colour, *self.any_colours, *self.not_colours)):
            limits.check_choice("a colour", colour, Colour)
        if self.units is not None:
            limits.check_choice("units", self.units, SizeUnits)
        if self.size is not None:
            object.__setattr__(self, "size", _checked_size(self.size))


@dataclass(frozen=True)
class Lookup(Filter):
    """A filter, with what a sync and the trash ask besides."""

    shelf: Shelf = "library"
    ids: Texts = ()  # any of these
    sources: Texts = ()  # any of these paths
    called: str | None = None  # exactly its name, or its file's
    digest: str | None = None  # of its content, or of its source as that was last read
    waiting: Texts = ()  # for any of these channels
    pairs: Texts = ()  # with any of these ids, which may be `ANY_PAIR`


@dataclass(frozen=True)
class Slice:
    """Some entries in a row."""

    order: Order
    offset: int
    count: int

    def __post_init__(self) -> None:
        limits.check_choice("order", self.order, Order)
        limits.check_count("offset", self.offset, 0, 1 << 40)
        limits.check_count("count", self.count, 1, limits.MAX_PAGE)


def _checked_size(size: object) -> SizeRange:
    if not (isinstance(size, tuple | list) and len(size) == 2 and all(map(_is_an_end, size))):
        raise InputError(f"size must be a least and a most, each a number from 0 or None, not {size!r:.40}")
    if size[1] is not None and (size[0] or 0) > size[1]:
        raise InputError(f"size runs from the least to the most, and {size[0]:g} is more than {size[1]:g}")
    return size[0], size[1]


def _is_an_end(end: object) -> bool:
    return end is None or (isinstance(end, Real) and 0 <= float(end) <= math.inf)
