"""What the HTTP routes share. No text of a caller's is ever taken for a path."""

from dataclasses import replace
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, File, Query, Request, Response, UploadFile
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from sketchshape import Entry, Hit, Library
from sketchshape.api.filters import SizeRange
from sketchshape.remote.messages import sendable
from sketchshape_services.web.access import API

T = TypeVar("T", Entry, Hit)
FILTERS = {
    "tag": "Only entries that have every tag given.",
    "name": "Only entries with these words and part numbers in their names, folders, tags or metadata.",
    "folder": "Only entries in or below this folder, as /labels names it.",
    "word": "Only entries for which this word is suggested.",
    "size": "Of the longest side.",
}


class Failure(BaseModel):
    reason: str
    error: str


def _library(
    request: Request, key: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> Library:
    library: Library = request.app.state.site.library(key.credentials if key else "")
    return library


CallersLibrary = Annotated[Library, Depends(_library)]
Id = Annotated[str, Query(description="An entry's id.")]
SideFiles = Annotated[
    list[UploadFile] | None, File(description="Buffers, materials and textures, named by relative path.")
]


def new_router() -> APIRouter:
    return APIRouter(prefix=API, responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}})


def example(arguments: str, media_type: str | None = None) -> dict[str, Any]:
    """A route's options, with curl's arguments for a call of it. `media_type` is that of an answer that is not JSON."""
    binary = {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}} if media_type else {}
    return {"openapi_extra": {"x-example": arguments}, **binary}


def by_name(files: list[UploadFile] | None) -> dict[str, bytes]:
    return {file.filename or "": file.file.read() for file in files or []}


def size_range(least: float | None, most: float | None) -> SizeRange | None:
    return None if least is None and most is None else (least, most)


def as_text(found: T) -> T:
    """A path can be any bytes, and JSON holds only Unicode."""
    return replace(found, source=sendable(found.source))
