"""Reading a drawing for a search over HTTP, so that the answer can show what was read."""

import base64
import io
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from fastapi import UploadFile
from PIL import Image
from pydantic import BaseModel

from sketchshape import Drawing, InputError, Library
from sketchshape.api.errors import BlankSketchError, SeveralPagesError
from sketchshape.api.limits import check_sides
from sketchshape.api.queries import DrawingKind
from sketchshape.sketches.images import MAX_IMAGE_BYTES
from sketchshape.sketches.pages import of_one_query
from sketchshape.sketches.photos import open_photo
from sketchshape.sketches.reading import read_drawing

PREVIEW_SIDE = 320
PAGES_TRIED = 5  # of a PDF, for one that shows a part


class View(BaseModel):
    kind: DrawingKind
    picture: str  # a data: URL


@dataclass(frozen=True)
class Reading:
    drawn: Drawing  # as it came
    found: list[Drawing]  # as `Library.read` gives them
    page: int | None
    pages: list[int] = field(default_factory=list)  # of a PDF, those that may have a drawing

    @property
    def views(self) -> list[Drawing]:
        return [view for view in self.found if view.kind != "sketch"]

    def sketches(self, dropped: Container[int]) -> list[Drawing]:
        kept = [view for place, view in enumerate(self.views) if place not in dropped]
        if self.views and not kept:
            raise InputError("every view is dropped; keep one, or search with the drawing as it is")
        return kept or [self.drawn]

    def shown(self) -> list[View]:
        return [View(kind=view.kind, picture=_address(Image.fromarray(view.picture))) for view in self.views]


def read(library: Library, data: bytes, page: int | None, as_drawn: bool) -> Reading:
    """Of a PDF with several drawings, that page, or else the first that shows a part."""

    try:
        return _of_page(library, data, page, as_drawn)
    except SeveralPagesError as several:
        for number in several.pages[:PAGES_TRIED]:
            with suppress(BlankSketchError):
                if (reading := _of_page(library, data, number, as_drawn)).found:
                    return replace(reading, pages=several.pages)
        raise


def sides(
    library: Library, first: Reading | None, dropped: Container[int], others: Sequence[UploadFile], as_drawn: bool
) -> list[Drawing]:
    """All the views of one query."""
    check_sides(len(others))
    pages = [read(library, side.file.read(MAX_IMAGE_BYTES + 1), None, as_drawn).sketches(()) for side in others]
    return of_one_query([first.sketches(dropped), *pages] if first else pages)


def _of_page(library: Library, data: bytes, page: int | None, as_drawn: bool) -> Reading:
    plain = (drawing := read_drawing(data, page)).as_drawn
    return Reading(plain, library.read(drawing) if drawing.page and not as_drawn else [plain], page)


def preview(reading: Reading | None, data: bytes) -> str:
    """Of a drawing as it came, or else of a photo."""
    picture = Image.fromarray(reading.drawn.picture) if reading else open_photo(data)
    picture.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
    return _address(picture)


def _address(picture: Image.Image) -> str:
    picture.save(png := io.BytesIO(), "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
