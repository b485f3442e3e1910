"""Drawings as Quick, Draw! records them: a list of [xs, ys] or [xs, ys, times] a stroke."""

import json

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import BlankSketchError, InputError

MAX_STROKE_POINTS = 100_000  # in one drawing
MAX_RECORD_BYTES = 8 << 20  # the JSON of one drawing
MAX_COORDINATE = 1e12

_LAYOUT = "give a list of strokes, each [xs, ys] or [xs, ys, times]"
_SEVERAL = "it holds several drawings; give one, or pass an .ndjson file with one a line to the command line"


def parse_strokes(drawing: object) -> list[NDArray[np.float64]]:
    """Check the value of a record's "drawing". Each stroke becomes (points, 2), in x and y."""
    if not isinstance(drawing, list | tuple):
        raise InputError(f"the drawing is not a list; {_LAYOUT}")
    strokes, total = [], 0
    for number, stroke in enumerate(drawing, 1):
        if _length(stroke) not in (2, 3) or _length(stroke[0]) < 0 or _length(stroke[0]) != _length(stroke[1]):
            raise InputError(f"stroke {number} does not hold as many xs as ys; {_LAYOUT}")
        total += len(stroke[0]) or 1
        if total > MAX_STROKE_POINTS:
            raise InputError(f"the drawing has more than the limit of {MAX_STROKE_POINTS:,} points; simplify it")
        if not all(_is_coordinate(value) for axis in stroke[:2] for value in axis):
            raise InputError(f"stroke {number} has a coordinate that is not a number within ±{MAX_COORDINATE:g}")
        if len(stroke[0]):
            strokes.append(np.array(stroke[:2], np.float64).T)
    if not strokes:
        raise BlankSketchError("nothing is drawn; give at least one stroke")
    return strokes


def parse_record(data: bytes) -> list[NDArray[np.float64]]:
    """The strokes of JSON that holds one drawing: a record, a list of one record, or bare strokes."""
    text = data[:MAX_RECORD_BYTES].decode("utf-8-sig", "replace").strip()
    try:
        record, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError) as error:
        if len(data) > MAX_RECORD_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_RECORD_BYTES:,} bytes a drawing") from None
        raise InputError(f"it is not valid JSON ({error}); save it again") from None
    if rest := text[end:].lstrip():
        raise InputError(_SEVERAL if rest[0] in "{[" else "it has text after the end of its JSON; remove that")
    if isinstance(record, list) and record and isinstance(record[0], dict):
        if len(record) > 1:
            raise InputError(_SEVERAL)
        record = record[0]
    if isinstance(record, dict) and "drawing" not in record:
        raise InputError(f'its JSON has no "drawing"; under that key, {_LAYOUT}')
    return parse_strokes(record["drawing"] if isinstance(record, dict) else record)


def _length(value: object) -> int:
    """The length of a list, tuple or array, and -1 for anything else."""
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return len(value)
    return -1


def _is_coordinate(value: object) -> bool:
    if isinstance(value, np.generic):
        value = value.item()
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= MAX_COORDINATE
