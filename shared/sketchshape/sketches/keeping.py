"""A drawing as a pair keeps it: the views that a search compared, one below another in a PBM file.

That format has no compression, so the same drawing has the same bytes and the same digest on any machine.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from PIL import Image

from sketchshape.api.errors import BlankSketchError, InputError
from sketchshape.api.limits import check_sides
from sketchshape.api.queries import Drawing, DrawingKind
from sketchshape.sketches.normal import CANVAS
from sketchshape.sketches.pages import of_one_query


def as_searched(sketches: Iterable[Drawing], read: Callable[[Drawing], list[Drawing]]) -> Drawing:
    """What a search compares of these. No page is left to read, so no later model can find other views on it."""
    return joined(of_one_query([(read(each) if each.page else []) or [each.as_drawn] for each in sketches]))


def joined(views: Sequence[Drawing]) -> Drawing:
    if not views:
        raise InputError("a pair needs a sketch")
    check_sides(len(views) - 1)
    return replace(views[0], other_sides=tuple(views[1:]))


def side_by_side(drawing: Drawing) -> Image.Image:
    return Image.fromarray(np.hstack([view.picture for view in drawing.views]))


def encode_drawing(drawing: Drawing) -> bytes:
    inked = [np.asarray(view.picture) < 128 for view in drawing.views]
    if any(each.shape != (CANVAS, CANVAS) for each in inked):
        raise InputError(f"a normal form has {CANVAS} rows of {CANVAS} pixels")
    if not all(each.any() for each in inked):
        raise BlankSketchError("nothing is drawn")
    kinds = " ".join(view.kind for view in drawing.views)
    return f"P4\n# {kinds}\n{CANVAS} {CANVAS * len(inked)}\n".encode() + np.packbits(inked).tobytes()


def decode_drawing(data: bytes) -> Drawing:
    if header := re.match(rb"P4\n# ([a-z ]{1,40})\n\d+ \d+\n", data):
        kinds = cast(list[DrawingKind], header[1].decode().split(" "))
        if 8 * (len(data) - header.end()) == len(kinds) * CANVAS**2:
            inked = np.unpackbits(np.frombuffer(data, np.uint8, offset=header.end())).reshape(-1, CANVAS, CANVAS)
            drawing = joined([Drawing((1 - each) * 255, kind) for each, kind in zip(inked, kinds, strict=True)])
            if encode_drawing(drawing) == data:
                return drawing
    raise InputError("a pair's drawing is damaged")


def by_digest(drawing: Drawing | None) -> dict[str, bytes]:
    """Its one file, if there is a drawing."""
    return {hashlib.sha256(data := encode_drawing(drawing)).hexdigest(): data} if drawing else {}


def is_drawing(digest: str, data: bytes | None) -> bool:
    try:
        return digest in by_digest(decode_drawing(data or b""))
    except InputError:
        return False
