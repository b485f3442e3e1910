"""The routes that list, create and delete a server's libraries."""

from typing import Annotated

from fastapi import Query, Request
from pydantic import BaseModel

from sketchshape import LibraryInfo
from sketchshape_services.web.fields import Admitted, example, new_router

router = new_router()


class Libraries(BaseModel):
    libraries: list[LibraryInfo]


@router.get("/libraries", **example(""))
def libraries(request: Request, caller: Admitted) -> Libraries:
    """The libraries in which the caller's key has any scope, by name."""
    return Libraries(libraries=request.app.state.site.hosting.libraries(caller))


@router.post("/create-library", **example("-X POST -G -d library=props"))
def create_library(
    request: Request, caller: Admitted, model: Annotated[str, Query(description="A shipped model's name.")] = ""
) -> Libraries:
    """Make an empty library. Scope: manage."""
    request.app.state.site.hosting.create(caller, model)
    return libraries(request, caller)


@router.post("/delete-library", **example("-X POST -G -d library=props"))
def delete_library(
    request: Request, caller: Admitted, undoable: Annotated[bool, Query(description="For 30 days.")] = True
) -> Libraries:
    """Delete a library, with all its entries. Scope: manage."""
    request.app.state.site.hosting.delete(caller, not undoable)
    return libraries(request, caller)


@router.post("/restore-library", **example("-X POST -G -d library=props"))
def restore_library(request: Request, caller: Admitted) -> Libraries:
    """Bring back a deleted library. Scope: manage."""
    request.app.state.site.hosting.restore(caller)
    return libraries(request, caller)
