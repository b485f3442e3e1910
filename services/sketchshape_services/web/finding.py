"""The routes that search, and that draw what was found."""

import io
from functools import partial
from typing import Annotated, Literal

from anyio import to_thread
from fastapi import File, Form, Query, Request, Response, UploadFile
from pydantic import BaseModel

from sketchshape import DuplicateGroup, Hit, InputError
from sketchshape.api.options import Match, Mode, ViewStyle
from sketchshape.api.queries import GivenShape, StoredShape
from sketchshape.geometry.files import gather_mesh_file
from sketchshape.geometry.loading import read_given_shape
from sketchshape.sketches.images import MAX_IMAGE_BYTES
from sketchshape.sketches.telling import is_a_photo
from sketchshape_services.web import reading
from sketchshape_services.web.fields import (
    CallersLibrary,
    FormFilters,
    Id,
    QueryFilters,
    SideFiles,
    as_shown,
    by_name,
    example,
    new_router,
)

OtherSides = Annotated[list[UploadFile] | None, File(description="Up to three more sketches of the thing.")]
PageNumber = Annotated[int | None, Form(description="Of a PDF, from 1. By default, the first that shows a part.")]
AsDrawn = Annotated[bool, Form(description="Do not look for views among dimensions, notes and frames.")]
DroppedViews = Annotated[list[int] | None, Form(description="Places, from 0, in `views` of an earlier search.")]

router = new_router()


class Found(BaseModel):
    hits: list[Hit]
    waiting: int = 0  # entries that pass the filters, but are not yet embedded far enough for this search
    read_as: Literal["sketch", "photo"] | None = None  # what a `picture` was taken for
    preview: str | None = None  # of a `picture`, as a data: URL, since a browser cannot show every kind
    views: list[reading.View] = []  # that were found on the sketch, if it is a page
    page: int | None = None  # that was read, of a PDF with several drawings
    pages: list[int] = []  # that may have one, unless a page was asked for


class Duplicates(BaseModel):
    groups: list[DuplicateGroup]


@router.post("/search", **example("-F sketch=@chair.png -F top_k=3"))
def search(
    request: Request,
    library: CallersLibrary,
    filters: FormFilters,
    sketch: Annotated[UploadFile | None, File(description="A picture, a PDF, an SVG, a DXF or strokes.")] = None,
    photo: Annotated[UploadFile | None, File(description="A picture of one thing.")] = None,
    picture: Annotated[UploadFile | None, File(description="A sketch or a photo, whichever it looks like.")] = None,
    like: Annotated[str | None, Form(description="An entry's id. It is left out of its own hits.")] = None,
    mesh: Annotated[UploadFile | None, File(description="A mesh file, which is not stored.")] = None,
    side_files: SideFiles = None,
    text: Annotated[str | None, Form(description="English words for the thing.")] = None,
    match: Annotated[Match, Form(description="By kind and look together, by kind alone, or by look alone.")] = "best",
    mode: Annotated[Mode, Form(description="Refined also renders a sketch's best hits again.")] = "fast",
    top_k: Annotated[int, Form(description="From 1 to 10,000.")] = 10,
    other_side: OtherSides = None,
    containing: Annotated[str | None, Form(description="Only entries that hold the entry of this id.")] = None,
    distinct: Annotated[bool, Form(description="Leave out the copies of better hits.")] = False,
    offset: Annotated[int, Form(description="How many better hits to pass over.")] = 0,
    more_like: Annotated[list[str] | None, Form(description="Ids of entries to steer towards.")] = None,
    not_like: Annotated[list[str] | None, Form(description="Ids of entries to steer away from.")] = None,
    page: PageNumber = None,
    as_drawn: AsDrawn = False,
    drop_view: DroppedViews = None,
) -> Found:
    """Find the entries most like one of a sketch, a photo, an entry and a mesh, or words, or both. Scope: search."""
    if like and mesh:
        raise InputError("search with an entry or with a mesh, not both")
    if picture and (sketch or photo):
        raise InputError("search with one of a sketch, a photo and a picture")
    shape: StoredShape | GivenShape | None = StoredShape(like) if like else None
    if mesh:
        shape = read_given_shape(gather_mesh_file(mesh.filename or "", mesh.file.read(), by_name(side_files)))
    drawn, seen, either = (
        image.file.read(MAX_IMAGE_BYTES + 1) if image else None for image in (sketch, photo, picture)
    )
    if either is not None:
        drawn, seen = (None, either) if is_a_photo(either) else (either, None)
    first = None if drawn is None else reading.read(library, drawn, page, as_drawn)
    sides = reading.sides(library, first, drop_view or (), other_side or [], as_drawn)
    hits = library.search(
        sides.pop(0) if first else None,
        text=text,
        photo=seen,
        like=shape,
        top_k=top_k,
        match=match,
        mode=mode,
        other_sides=sides,
        more_like=more_like or (),
        not_like=not_like or (),
        containing=StoredShape(containing) if containing else None,
        distinct=distinct,
        offset=offset,
        **filters,
    )
    found = Found(
        hits=as_shown(request, hits),
        waiting=hits.waiting,
        read_as=None if either is None else "photo" if seen else "sketch",
        preview=None if either is None else reading.preview(first, either),
    )
    return (
        found.model_copy(update={"views": first.shown(), "page": first.page, "pages": first.pages}) if first else found
    )


@router.get("/view", **example("-G -d id=ID -d azimuth=60 -o view.png", "image/png"))
async def view(
    request: Request,
    library: CallersLibrary,
    id: Id,
    azimuth: Annotated[float, Query(description="Degrees: 0 looks from +Z and 90 from +X, with Y up.")] = 30,
    elevation: Annotated[float, Query(description="Degrees from -90 to 90; positive looks down.")] = 20,
    size: Annotated[int, Query(description="From 16 to 1,024 pixels.")] = 256,
    style: Annotated[ViewStyle, Query(description="Painted is shaded, in the file's colours.")] = "shaded",
    roll: Annotated[float, Query(description="Degrees by which the picture is turned clockwise.")] = 0,
    steady: Annotated[bool, Query(description="At one scale from every side, in place of filling it.")] = False,
) -> Response:
    """Draw an entry from any camera. Scope: search."""

    def draw() -> bytes:
        picture = library.view(id, azimuth, elevation, size=size, style=style, roll=roll, steady=steady)
        picture.save(png := io.BytesIO(), "PNG", compress_level=1)
        return png.getvalue()

    return Response(await to_thread.run_sync(draw, limiter=request.app.state.views), media_type="image/png")


@router.get("/duplicates", **example(""))
async def duplicates(
    request: Request,
    library: CallersLibrary,
    filters: QueryFilters,
    id: Annotated[str | None, Query(description="Only this entry's groups, which is quick.")] = None,
) -> Duplicates:
    """The groups of entries that are copies, and then of variants. A first call may take minutes. Scope: search."""
    limiter = None if id else request.app.state.comparisons
    return Duplicates(groups=await to_thread.run_sync(partial(library.duplicates, of=id, **filters), limiter=limiter))
