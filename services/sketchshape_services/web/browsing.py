"""The routes that read a library's entries."""

from typing import Annotated

from fastapi import Query, Request
from pydantic import BaseModel

from sketchshape import Entry, Event
from sketchshape.api.filters import Order, Slice
from sketchshape.api.results import Labels, Page
from sketchshape_services.gateway.keys import Scope
from sketchshape_services.web.fields import (
    CallersLibrary,
    Id,
    QueryFilters,
    as_shown,
    example,
    new_router,
)

Offset = Annotated[int, Query(description="How many to pass over.")]
Count = Annotated[int, Query(description="From 1 to 1,000.")]

router = new_router()


class Overview(BaseModel):
    entries: int
    scopes: list[Scope]
    max_upload_bytes: int
    revision: str
    reads_words: bool
    refines: bool
    takes_photos: bool
    waiting: dict[str, int]  # for each channel that has yet to see some entries, how many


class History(BaseModel):
    events: list[Event]


@router.get("/library", **example(""))
def overview(request: Request, library: CallersLibrary) -> Overview:
    """The library's size, what its model and the caller's key can do, and a text that each change renews. Any scope."""
    scopes, site = sorted(request.state.caller.scopes), request.app.state.site
    return Overview(**vars(library.overview()), scopes=scopes, max_upload_bytes=site.settings.max_upload_bytes)


@router.get("/entries", **example("-G -d name=chair -d order=largest -d count=5"))
def entries(
    request: Request,
    library: CallersLibrary,
    filters: QueryFilters,
    order: Order = "name",
    offset: Offset = 0,
    count: Count = 100,
) -> Page:
    """Some of the entries that pass the filters, and how many do. Scope: search or write."""
    page = library.browse(order=order, offset=offset, count=count, **filters)
    return Page(as_shown(request, page.entries), page.total)


@router.get("/trash", **example("-G -d name=chair"))
def trash(
    request: Request, library: CallersLibrary, filters: QueryFilters, offset: Offset = 0, count: Count = 100
) -> Page:
    """The entries removed and the versions replaced in the last 30 days, the latest first. Scope: write."""
    part, found = Slice("name", offset, count), library.trash(**filters)
    return Page(as_shown(request, found[part.offset :][: part.count]), len(found))


@router.get("/history", **example("-G -d id=ID"))
def history(
    library: CallersLibrary,
    id: Annotated[str | None, Query(description="Only this entry's.")] = None,
    offset: Offset = 0,
    count: Count = 100,
) -> History:
    """Who changed what and when, the latest first. Scope: write."""
    return History(events=library.history(id, offset=offset, count=count))


@router.get("/labels", **example(""))
def labels(library: CallersLibrary) -> Labels:
    """The commonest folders, tags, words and colours, with how many entries have each. Scope: search or write."""
    return library.labels()


@router.get("/entry", **example("-G -d id=ID"))
def entry(request: Request, library: CallersLibrary, id: Id) -> Entry:
    """One entry. Scope: search or write."""
    return as_shown(request, [library.get(id)])[0]
