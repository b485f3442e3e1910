"""Bounds on the text and numbers that callers give a library."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import get_args

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Axis

MAX_SKETCHES = 4  # in one query
MAX_VIEWS_ON_A_PAGE = 12  # of which the largest are searched with
MAX_EXAMPLES = 16  # entries that steer one query
MAX_TOP_K = 10_000
MAX_PAGE = 1000  # entries
MAX_WORDS_BYTES = 1024
MIN_VIEW_SIZE, MAX_VIEW_SIZE = 16, 1024
MAX_TEXTS = 1000  # in one field of a filter
MAX_ID_BYTES, MAX_NAME_BYTES = 256, 1024
MAX_TAGS, MAX_TAG_BYTES = 32, 128
MAX_METADATA_KEYS, MAX_METADATA_BYTES = 64, 4096
MAX_PAIRS = 100  # of one entry
MAX_CREDIT_LETTERS = 300  # in each of its fields
DEFAULT_LIBRARY, LIBRARY_NAME = "default", "[a-z0-9][a-z0-9_-]{0,39}"  # on a server


def check_library_name(name: object) -> str:
    if not (isinstance(name, str) and re.fullmatch(LIBRARY_NAME, name)):
        raise InputError(f"a library on a server is named by up to 40 small letters, digits, - and _, not {name!r:.50}")
    return name


def check_text(what: str, text: object, most: int) -> str:
    if not isinstance(text, str) or not text:
        raise InputError(f"{what} must be a string that is not empty, not {text!r:.40}")
    if _size(what, text) > most:
        raise InputError(f"{what} is longer than {most} bytes; shorten it")
    return text


def check_id(entry_id: object) -> str:
    return check_text("an id", entry_id, MAX_ID_BYTES)


def check_texts(what: str, texts: str | Iterable[str]) -> tuple[str, ...]:
    """Of a filter, or to be taken off an entry: distinct and sorted. A lone string is one."""
    distinct = {check_text(f"each of {what}", text, MAX_METADATA_BYTES) for text in as_list(texts)}
    check_count(f"the number of {what}", len(distinct), 0, MAX_TEXTS)
    return tuple(sorted(distinct))


def as_list(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def check_words(text: object, what: str = "the text") -> None:
    if not any(map(str.isalnum, check_text(what, text, MAX_WORDS_BYTES))):
        raise InputError(f"{what} has no words in it; say what to look for")


def check_tags(tags: str | Iterable[str]) -> tuple[str, ...]:
    """The distinct tags, sorted. A lone string is one tag."""
    distinct = {check_text("a tag", tag, MAX_TAG_BYTES) for tag in as_list(tags)}
    if len(distinct) > MAX_TAGS:
        raise InputError(f"{len(distinct)} tags are more than the limit of {MAX_TAGS}")
    return tuple(sorted(distinct))


def check_metadata(metadata: Mapping[str, str]) -> dict[str, str]:
    if len(metadata) > MAX_METADATA_KEYS:
        raise InputError(f"{len(metadata)} metadata keys are more than the limit of {MAX_METADATA_KEYS}")
    for key, value in metadata.items():
        check_text("a metadata key", key, MAX_METADATA_BYTES)
        if not isinstance(value, str):
            raise InputError(f"metadata values must be strings, and that of {key!r} is not")
    if sum(_size("metadata", key + value) for key, value in metadata.items()) > MAX_METADATA_BYTES:
        raise InputError(f"metadata is larger than {MAX_METADATA_BYTES} bytes in all; shorten it")
    return dict(sorted(metadata.items()))


def check_pairs(name: str, count: int) -> None:
    if count > MAX_PAIRS:
        raise InputError(f"{name} would have {count} kept drawings, and the limit is {MAX_PAIRS}; delete some first")


def check_count(what: str, count: object, least: int, most: int) -> int:
    if not isinstance(count, Integral) or not least <= int(count) <= most:
        raise InputError(f"{what} must be a whole number from {least} to {most:,}, not {count!r:.40}")
    return int(count)


def check_choice(what: str, choice: object, literal: object) -> None:
    if choice not in get_args(literal):
        raise InputError(f"{what} must be one of {', '.join(get_args(literal))}, not {choice!r:.40}")


def check_up(up: object) -> None:
    if up != "auto":
        check_choice("up, if not auto,", up, Axis)


def _size(what: str, text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise InputError(f"{what} is not valid Unicode") from None


def check_sides(others: int) -> None:
    if others >= MAX_SKETCHES:
        raise InputError(f"one query takes at most {MAX_SKETCHES} sketches, such as a front, a side and a top")
