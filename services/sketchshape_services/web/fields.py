"""What the HTTP routes share. No text of a caller's is ever taken for a path."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, File, Form, Query, Request, Response, UploadFile
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from sketchshape import Entry, Hit, Library
from sketchshape.api.limits import DEFAULT_LIBRARY
from sketchshape.remote.messages import sendable
from sketchshape_services.filtering import taking_filters
from sketchshape_services.gateway.keys import Caller
from sketchshape_services.web.access import API

T = TypeVar("T", Entry, Hit)


class Failure(BaseModel):
    reason: str
    error: str


Key = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _caller(
    request: Request, _: Key, library: Annotated[str, Query(description="Its name on the server.")] = DEFAULT_LIBRARY
) -> Caller:
    """The site has read both already. They are here for the description of the routes."""
    caller: Caller = request.state.caller
    return caller


Admitted = Annotated[Caller, Depends(_caller)]


def _library(request: Request, key: Key, caller: Admitted) -> Library:
    library: Library = request.app.state.site.library(key.credentials if key else "", caller)
    return library


CallersLibrary = Annotated[Library, Depends(_library)]
Id = Annotated[str, Query(description="An entry's id, or a key in the trash.")]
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


def as_shown(request: Request, found: Iterable[T]) -> list[T]:
    """Not every key sees paths. One can be any bytes, and JSON holds only Unicode."""
    return [replace(each, source=sendable(each.source) if request.state.caller.sees_paths else "") for each in found]


def _filters(place: Any) -> Any:
    """A dependency that reads them from the address, or from a form."""
    end = Annotated[float | None, place(description="Of the longest side: in mm, or as written if it has no units.")]

    def size(least_size: end = None, most_size: end = None) -> dict[str, Any]:
        return {} if least_size is None and most_size is None else {"size": (least_size, most_size)}

    return Depends(taking_filters(lambda text: place(description=text), size)(lambda filters: filters))


QueryFilters = Annotated[dict[str, Any], _filters(Query)]
FormFilters = Annotated[dict[str, Any], _filters(Form)]
