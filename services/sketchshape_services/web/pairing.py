"""The routes that keep, show and delete drawings with the entries that they meant."""

import io
from typing import Annotated

from fastapi import File, Form, Query, Request, Response, UploadFile
from pydantic import BaseModel

from sketchshape import Pair
from sketchshape.api.filters import Slice
from sketchshape.sketches.images import MAX_IMAGE_BYTES
from sketchshape.sketches.keeping import side_by_side
from sketchshape_services.web import reading
from sketchshape_services.web.browsing import Count, Offset
from sketchshape_services.web.changing import Some, in_turn
from sketchshape_services.web.fields import CallersLibrary, example, new_router
from sketchshape_services.web.finding import AsDrawn, DroppedViews, OtherSides, PageNumber

router = new_router()


class Kept(BaseModel):
    pair: Pair
    is_new: bool  # or else the entry had it already


class Pairs(BaseModel):
    pairs: list[Pair]
    total: int


@router.post("/add-pair", **example("-F sketch=@chair.png -F id=ID"))
async def add_pair(
    request: Request,
    library: CallersLibrary,
    sketch: Annotated[UploadFile, File(description="As a search takes it, and so are the fields after the id.")],
    id: Annotated[str, Form(description="The id of the entry that it meant.")],
    other_side: OtherSides = None,
    page: PageNumber = None,
    as_drawn: AsDrawn = False,
    drop_view: DroppedViews = None,
) -> Kept:
    """This is it: keep a drawing with the entry that it meant. Kept twice, it is one pair. Scope: write."""

    def work() -> Kept:
        read = reading.read(library, sketch.file.read(MAX_IMAGE_BYTES + 1), page, as_drawn)
        first, *others = reading.sides(library, read, drop_view or (), other_side or [], as_drawn)
        before, pair = library.pairs(id), library.add_pair(first, id, other_sides=others)
        return Kept(pair=pair, is_new=pair not in before)

    return await in_turn(request, work)


@router.get("/pairs", **example("-G -d id=ID"))
def pairs(
    library: CallersLibrary,
    id: Annotated[str | None, Query(description="Only this entry's.")] = None,
    offset: Offset = 0,
    count: Count = 100,
) -> Pairs:
    """Some of the pairs, the oldest first, and how many there are. Scope: search or write."""
    part, found = Slice("name", offset, count), library.pairs(id)
    return Pairs(pairs=found[part.offset :][: part.count], total=len(found))


@router.get("/pair-drawing", **example("-G -d pair=PAIR -o drawing.png", "image/png"))
def pair_drawing(library: CallersLibrary, pair: Annotated[str, Query(description="Its id.")]) -> Response:
    """A pair's drawing, with its views side by side. Scope: search or write."""
    side_by_side(library.pair_drawing(pair)).save(png := io.BytesIO(), "PNG")
    return Response(png.getvalue(), media_type="image/png")


@router.post("/remove-pairs", **example("""--json '{"ids": ["PAIR"]}'"""))
async def remove_pairs(request: Request, library: CallersLibrary, some: Some) -> Some:
    """Delete pairs and their drawings for good. If one id is unknown, none is deleted. Scope: write."""
    await in_turn(request, lambda: library.remove_pairs(some.ids))
    return some
