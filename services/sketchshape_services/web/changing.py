"""The routes that change a library. They run on threads of their own, and never take those of searches."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

from anyio import to_thread
from fastapi import File, Form, Request, UploadFile
from pydantic import BaseModel, Field, StringConstraints

from sketchshape import AddResult, Damage, Entry, InputError, Library
from sketchshape.api.shapes import Axis, Units
from sketchshape.remote.messages import sendable
from sketchshape.sync.incoming import Edits
from sketchshape_services.web.fields import CallersLibrary, SideFiles, as_shown, by_name, example, new_router

T = TypeVar("T")
Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]
MeshField = Annotated[UploadFile, File(description="Its name becomes the entry's, and its suffix gives the format.")]
UpField = Annotated[Axis | Literal["auto"], Form(description="The file's axis that points up.")]
UnitsField = Annotated[Units | None, Form(description="Of a format that has none.")]

router = new_router()


class Some(BaseModel):
    ids: list[str] = Field(min_length=1, max_length=1000, description="Up to 1,000.")


class Removal(Some):
    undoable: bool = Field(default=True, description="If false, they and their earlier versions skip the trash.")


class Emptying(BaseModel):
    ids: list[str] | None = Field(description="Keys in the trash, or entries' ids. Null means all that it holds.")


class Update(Some):
    name: Trimmed | None = Field(default=None, description="A new name, for a single entry.")
    add_tags: list[Trimmed] = Field(default=[], description="Spaces round each are dropped.")
    remove_tags: list[str] = []
    set_metadata: dict[str, str] = Field(default={}, description="Other keys stay as they are.")
    unset_metadata: list[str] = []
    tags: list[Trimmed] | None = Field(default=None, description="They replace all that are there.")
    metadata: dict[str, str] | None = Field(default=None, description="It replaces all that is there.")
    up: Axis | None = Field(default=None, description="The file's axis that should point up.")
    revision: int | None = Field(default=None, description="That of a single entry as you saw it; 409 if it is stale.")


class Entries(BaseModel):
    entries: list[Entry]


class Added(BaseModel):
    results: list[AddResult]


async def in_turn(request: Request, work: Callable[[], T]) -> T:
    return await to_thread.run_sync(work, limiter=request.app.state.changes)


async def _send(request: Request, library: Library, mesh: UploadFile, beside: SideFiles, **options: Any) -> Entry:
    def work() -> Entry:
        return library.upload(mesh.filename or "", mesh.file.read(), side_files=by_name(beside), **options)

    return await in_turn(request, work)


@router.post("/upload", **example("-F mesh=@chair.glb -F id=ID"))
async def upload(
    request: Request,
    library: CallersLibrary,
    mesh: MeshField,
    side_files: SideFiles = None,
    id: Annotated[str | None, Form(description="It replaces any entry of this id, whole.")] = None,
    tag: Annotated[list[str] | None, Form(description="The entry's tags.")] = None,
    up: UpField = "auto",
    units: UnitsField = None,
) -> Entry:
    """Add a mesh, and answer once it can be found. Without an id, known content keeps its entry. Scope: write."""
    entry = await _send(request, library, mesh, side_files, id=id, tags=tag or (), up=up, units=units)
    return as_shown(request, [entry])[0]


@router.post("/add", **example("-F mesh=@chair.glb -F tag=oak -F edits=replace"))
async def add(
    request: Request,
    library: CallersLibrary,
    mesh: MeshField,
    side_files: SideFiles = None,
    tag: Annotated[list[Trimmed] | None, Form(description="Tags to add. Spaces round each are dropped.")] = None,
    edits: Annotated[
        Edits,
        Form(
            description="For new content under a known name: keep both, replace it, or skip it and give its namesakes."
        ),
    ] = "keep",
    replaces: Annotated[str | None, Form(description="The id of the entry whose file this is to be.")] = None,
    only: Annotated[str | None, Form(description="The path of the one model in it that is meant.")] = None,
    up: UpField = "auto",
    units: UnitsField = None,
    wait: Annotated[bool, Form(description='If false, a new entry is only "listed", and is embedded later.')] = True,
) -> Added:
    """As upload, for a mesh, a project or an archive, with what became of each model in it. Scope: write."""
    results = list[AddResult]()
    options = {"tags": tag or (), "up": up, "units": units, "edits": edits, "replaces": replaces, "only": only}
    try:
        await _send(request, library, mesh, side_files, on_result=results.append, wait=wait, **options)
    except InputError as error:
        results = results or [AddResult(mesh.filename or "", "refused", error=str(error))]
    return Added(results=results)


@router.post("/update", **example("""--json '{"ids": ["ID"], "name": "Oak chair", "add_tags": ["indoors"]}'"""))
async def update(request: Request, library: CallersLibrary, change: Update) -> Entries:
    """Rename an entry, or tag entries, change their metadata or turn them upright. Scope: write."""
    if len(change.ids) > 1 and (change.name, change.revision) != (None, None):
        raise InputError("a name or a revision goes with a single entry")

    def work() -> list[Entry]:
        entries = list(map(library.get, change.ids))
        return [library.update(entry.id, **change.model_dump(exclude={"ids"})) for entry in entries]

    return Entries(entries=as_shown(request, await in_turn(request, work)))


@router.post("/remove", **example("""--json '{"ids": ["ID"]}'"""))
async def remove(request: Request, library: CallersLibrary, removal: Removal) -> Some:
    """Move entries to the trash, for 30 days. If one id is unknown, none is removed. Scope: write."""
    await in_turn(request, lambda: library.remove(removal.ids, undoable=removal.undoable))
    return removal


@router.post("/restore", **example("""--json '{"ids": ["ID"]}'"""))
async def restore(request: Request, library: CallersLibrary, some: Some) -> Entries:
    """Bring back removed entries by their ids, or anything by its key in the trash. Scope: write."""
    return Entries(entries=as_shown(request, await in_turn(request, lambda: library.restore(some.ids))))


@router.post("/empty-trash", **example("""--json '{"ids": null}'"""))
async def empty_trash(request: Request, library: CallersLibrary, emptying: Emptying) -> dict[str, int]:
    """Drop what is in the trash for good, and say how many were dropped. Scope: write."""
    return {"dropped": await in_turn(request, lambda: library.empty_trash(emptying.ids))}


@router.post("/import", **example("-F export=@library.zip"))
async def import_(request: Request, library: CallersLibrary, export: UploadFile) -> Added:
    """Add an export's entries. One that is here already keeps its labels, and gains the export's. Scope: write."""

    def work() -> list[AddResult]:
        with tempfile.NamedTemporaryFile(suffix=".zip") as file:
            shutil.copyfileobj(export.file, file)
            file.flush()
            return [replace(result, path=sendable(result.path)) for result in library.import_(file.name)]

    return Added(results=await in_turn(request, work))


@router.post("/check", **example("-F repair=true"))
async def check(request: Request, library: CallersLibrary, repair: Annotated[bool, Form()] = False) -> list[Damage]:
    """Verify every stored object, and perhaps mend what can be. Scope: write."""
    return await in_turn(request, lambda: library.check(repair=repair))


@router.post("/reindex", **example("-X POST"))
async def reindex(request: Request, library: CallersLibrary) -> None:
    """Rebuild the index from the stored features. Scope: write."""
    await in_turn(request, library.reindex)
