"""The HTTP API. No text of a caller's is ever taken for a path."""

import io
import zipfile
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import quote

from anyio import to_thread
from fastapi import APIRouter, Depends, File, Form, Query, Request, Response, UploadFile
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from sketchshape import Entry, Hit, InputError, Library
from sketchshape.geometry.files import gather_mesh_file
from sketchshape.geometry.loading import Units
from sketchshape.geometry.mesh import Axis
from sketchshape.options import Match, Mode, Style
from sketchshape.queries import GivenShape, StoredShape
from sketchshape.remote.messages import sendable
from sketchshape.sketches.images import MAX_IMAGE_BYTES
from sketchshape_services.gateway.keys import Scope
from sketchshape_services.web.access import API


class Failure(BaseModel):
    reason: str
    error: str


class Overview(BaseModel):
    entries: int
    scopes: list[Scope]
    max_upload_bytes: int


class Found(BaseModel):
    hits: list[Hit]


def _library(
    request: Request, key: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> Library:
    library: Library = request.app.state.site.library(key.credentials if key else "")
    return library


def _binary(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}


Shapes = Annotated[Library, Depends(_library)]
Id = Annotated[str, Query(description="An entry's id.")]
SideFiles = Annotated[
    list[UploadFile] | None, File(description="Buffers, materials and textures, named by relative path.")
]

router = APIRouter(prefix=API, responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}})


@router.get("/library")
def overview(request: Request, library: Shapes) -> Overview:
    """The library's size, and what the caller's key may do. Any scope."""
    scopes, site = sorted(request.state.scopes), request.app.state.site
    return Overview(entries=library.count(), scopes=scopes, max_upload_bytes=site.max_upload_bytes)


@router.post("/search")
def search(
    library: Shapes,
    sketch: Annotated[
        UploadFile | None, File(description="PNG, JPEG, WebP, HEIC, PDF, SVG or Quick, Draw! strokes.")
    ] = None,
    photo: Annotated[UploadFile | None, File(description="PNG, JPEG, WebP or HEIC, of one thing.")] = None,
    like: Annotated[str | None, Form(description="An entry's id. It is left out of its own hits.")] = None,
    mesh: Annotated[UploadFile | None, File(description="A mesh file, which is not stored.")] = None,
    side_files: SideFiles = None,
    text: Annotated[str | None, Form(description="English words for the thing.")] = None,
    tag: Annotated[list[str] | None, Form(description="Only entries that have every tag given.")] = None,
    match: Annotated[Match, Form(description="By kind and look together, by kind alone, or by look alone.")] = "best",
    mode: Annotated[Mode, Form(description="Refined also renders a sketch's best hits again.")] = "fast",
    top_k: Annotated[int, Form(description="From 1 to 10,000.")] = 10,
    other_side: Annotated[list[UploadFile] | None, File(description="Up to two more sketches of the thing.")] = None,
    name: Annotated[
        str | None, Form(description="Only entries with these words and part numbers in their labels.")
    ] = None,
    least_size: Annotated[float | None, Form(description="Of the longest side.")] = None,
    most_size: Annotated[float | None, Form(description="Of the longest side.")] = None,
    containing: Annotated[str | None, Form(description="Only entries that hold the entry of this id.")] = None,
    distinct: Annotated[bool, Form(description="Leave out the duplicates of better hits.")] = False,
) -> Found:
    """Find the entries most like one of a sketch, a photo, an entry and a mesh, or words, or both. Scope: search."""
    if like and mesh:
        raise InputError("search with an entry or with a mesh, not both")
    shape: StoredShape | GivenShape | None = StoredShape(like) if like else None
    if mesh:
        shape = GivenShape.read(gather_mesh_file(mesh.filename or "", mesh.file.read(), _by_name(side_files)))
    drawn, seen = (image.file.read(MAX_IMAGE_BYTES + 1) if image else None for image in (sketch, photo))
    sides = [side.file.read(MAX_IMAGE_BYTES + 1) for side in other_side or []]
    hits = library.search(
        drawn,
        text=text,
        photo=seen,
        like=shape,
        top_k=top_k,
        match=match,
        mode=mode,
        tags=tag or (),
        other_sides=sides,
        name=name,
        size=None if least_size is most_size is None else (least_size, most_size),
        containing=StoredShape(containing) if containing else None,
        distinct=distinct,
    )
    return Found(hits=[replace(hit, source=sendable(hit.source)) for hit in hits])


@router.get("/view", **_binary("image/png"))
def view(
    library: Shapes,
    id: Id,
    azimuth: Annotated[float, Query(description="Degrees: 0 looks from +Z and 90 from +X, with Y up.")] = 30,
    elevation: Annotated[float, Query(description="Degrees from -90 to 90; positive looks down.")] = 20,
    size: Annotated[int, Query(description="From 16 to 1,024 pixels.")] = 256,
    style: Style = "shaded",
    roll: Annotated[float, Query(description="Degrees by which the picture is turned clockwise.")] = 0,
) -> Response:
    """Draw an entry from any camera. Scope: search."""
    picture = library.view(id, azimuth, elevation, size=size, style=style, roll=roll)
    picture.save(png := io.BytesIO(), "PNG", compress_level=1)
    return Response(png.getvalue(), media_type="image/png")


@router.get("/download", **_binary("application/octet-stream"))
def download(library: Shapes, id: Id) -> Response:
    """Get an entry's original file, or a zip file of it with its buffers, materials and textures. Scope: download."""
    files = {sendable(name): data for name, data in library.files(id).items()}
    name, data = next(iter(files.items()))
    if len(files) > 1:
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for member in files.items():
                archive.writestr(*member)
        name, data = f"{name}.zip", packed.getvalue()
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, media_type="application/octet-stream", headers={"content-disposition": disposition})


@router.post("/upload")
async def upload(
    request: Request,
    library: Shapes,
    mesh: Annotated[UploadFile, File(description="Its name becomes the entry's, and its suffix gives the format.")],
    side_files: SideFiles = None,
    id: Annotated[str | None, Form(description="By default, the start of the content's digest.")] = None,
    tag: Annotated[list[str] | None, Form(description="The entry's tags.")] = None,
    up: Annotated[Axis | Literal["auto"], Form(description="The file's axis that points up.")] = "auto",
    units: Annotated[Units | None, Form(description="Of a format that has none.")] = None,
) -> Entry:
    """Add a mesh. An id replaces that entry; without one, known content keeps its entry. It answers
    once the mesh can be found. Scope: write.
    """

    def work() -> Entry:
        add = partial(library.upload, id=id, tags=tag or (), up=up, units=units)
        entry = add(mesh.filename or "", mesh.file.read(), side_files=_by_name(side_files))
        return replace(entry, source=sendable(entry.source))

    return await to_thread.run_sync(work, limiter=request.app.state.uploads)


def _by_name(files: list[UploadFile] | None) -> dict[str, bytes]:
    return {file.filename or "": file.file.read() for file in files or []}
