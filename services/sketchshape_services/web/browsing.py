"""The routes that read a library's entries."""

import io
import zipfile
from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Request, Response
from pydantic import BaseModel

from sketchshape import Entry
from sketchshape.api.filters import Order
from sketchshape.api.results import Labels, Page
from sketchshape.remote.messages import sendable
from sketchshape_services.gateway.keys import Scope
from sketchshape_services.web.fields import FILTERS, CallersLibrary, Id, as_text, example, new_router, size_range

router = new_router()


class Overview(BaseModel):
    entries: int
    scopes: list[Scope]
    max_upload_bytes: int
    revision: str
    reads_words: bool
    refines: bool
    takes_photos: bool


@router.get("/library", **example(""))
def overview(request: Request, library: CallersLibrary) -> Overview:
    """The library's size, what its model and the caller's key can do, and a text that each change renews. Any scope."""
    scopes, site = sorted(request.state.scopes), request.app.state.site
    return Overview(**vars(library.overview()), scopes=scopes, max_upload_bytes=site.max_upload_bytes)


@router.get("/entries", **example("-G -d name=chair -d order=largest -d count=5"))
def entries(
    library: CallersLibrary,
    order: Order = "name",
    offset: Annotated[int, Query(description="How many to pass over.")] = 0,
    count: Annotated[int, Query(description="From 1 to 1,000.")] = 100,
    tag: Annotated[list[str] | None, Query(description=FILTERS["tag"])] = None,
    name: Annotated[str | None, Query(description=FILTERS["name"])] = None,
    folder: Annotated[str | None, Query(description=FILTERS["folder"])] = None,
    word: Annotated[str | None, Query(description=FILTERS["word"])] = None,
    least_size: Annotated[float | None, Query(description=FILTERS["size"])] = None,
    most_size: Annotated[float | None, Query(description=FILTERS["size"])] = None,
) -> Page:
    """Some of the entries that pass the filters, and how many do. Scope: search or write."""
    size = size_range(least_size, most_size)
    page = library.browse(
        order=order, offset=offset, count=count, tags=tag or (), name=name, folder=folder, word=word, size=size
    )
    return Page(list(map(as_text, page.entries)), page.total)


@router.get("/labels", **example(""))
def labels(library: CallersLibrary) -> Labels:
    """The commonest folders, tags and suggested words, with how many entries have each. Scope: search or write."""
    return library.labels()


@router.get("/entry", **example("-G -d id=ID"))
def entry(library: CallersLibrary, id: Id) -> Entry:
    """One entry. Scope: search or write."""
    return as_text(library.get(id))


@router.get("/download", **example("-G -d id=ID -o model", "application/octet-stream"))
def download(library: CallersLibrary, id: Id) -> Response:
    """Get an entry's original file, or a zip file of it with its buffers, materials and textures. Scope: download."""
    # On Windows, a backslash would lead out of the folder into which this is saved.
    files = {sendable(name).replace("\\", "_"): data for name, data in library.files(id).items()}
    name, data = next(iter(files.items()))
    if len(files) > 1:
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for member in files.items():
                archive.writestr(*member)
        name, data = f"{name}.zip", packed.getvalue()
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, media_type="application/octet-stream", headers={"content-disposition": disposition})
