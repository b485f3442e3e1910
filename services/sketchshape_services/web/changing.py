"""The routes that change a library. They run on threads of their own, and never take those of searches."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, TypeVar

from anyio import to_thread
from fastapi import File, Form, Request, UploadFile
from pydantic import BaseModel, Field, StringConstraints

from sketchshape import AddResult, Entry, InputError
from sketchshape.api.shapes import Axis, Units
from sketchshape.sync.changes import Edits
from sketchshape_services.web.fields import CallersLibrary, SideFiles, as_text, by_name, example, new_router

T = TypeVar("T")
Trimmed = Annotated[str, StringConstraints(strip_whitespace=True)]
MeshField = Annotated[UploadFile, File(description="Its name becomes the entry's, and its suffix gives the format.")]
UpField = Annotated[Axis | Literal["auto"], Form(description="The file's axis that points up.")]
UnitsField = Annotated[Units | None, Form(description="Of a format that has none.")]

router = new_router()


class Some(BaseModel):
    ids: list[str] = Field(min_length=1, max_length=1000, description="Up to 1,000.")


class Update(Some):
    name: Trimmed | None = Field(default=None, description="A new name, for a single entry.")
    add_tags: list[Trimmed] = Field(default=[], description="Spaces round each are dropped.")
    remove_tags: list[str] = []
    metadata: dict[str, str] | None = Field(default=None, description="It replaces all that is there.")
    up: Axis | None = Field(default=None, description="The file's axis that should point up.")


class Entries(BaseModel):
    entries: list[Entry]


class Added(BaseModel):
    results: list[AddResult]


async def _in_turn(request: Request, work: Callable[[], T]) -> T:
    return await to_thread.run_sync(work, limiter=request.app.state.changes)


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

    def work() -> Entry:
        file, beside = (mesh.filename or "", mesh.file.read()), by_name(side_files)
        return as_text(library.upload(*file, side_files=beside, id=id, tags=tag or (), up=up, units=units))

    return await _in_turn(request, work)


@router.post("/add", **example("-F mesh=@chair.glb -F tag=oak -F edits=replace"))
async def add(
    request: Request,
    library: CallersLibrary,
    mesh: MeshField,
    side_files: SideFiles = None,
    tag: Annotated[list[Trimmed] | None, Form(description="Tags to add. Spaces round each are dropped.")] = None,
    edits: Annotated[
        Edits,
        Form(description="For new content under a known name: keep both, replace it, or skip it and give its id."),
    ] = "keep",
    up: UpField = "auto",
    units: UnitsField = None,
) -> Added:
    """As upload, for a mesh, a project or a ZIP archive, with what became of each model in it. Scope: write."""

    def work() -> Added:
        name, results = mesh.filename or "", list[AddResult]()
        send = partial(library.upload, tags=tag or (), up=up, units=units, edits=edits, on_result=results.append)
        try:
            send(name, mesh.file.read(), side_files=by_name(side_files))
        except InputError as error:
            results = results or [AddResult(name, "refused", error=str(error))]
        return Added(results=results)

    return await _in_turn(request, work)


@router.post("/update", **example("""--json '{"ids": ["ID"], "name": "Oak chair", "add_tags": ["indoors"]}'"""))
async def update(request: Request, library: CallersLibrary, change: Update) -> Entries:
    """Rename an entry, or tag entries, replace their metadata or turn them upright. Scope: write."""
    if change.name is not None and len(change.ids) > 1:
        raise InputError("a name goes with a single entry")

    def changed(entry: Entry) -> Entry:
        tags = set(entry.tags).difference(change.remove_tags).union(change.add_tags)
        return as_text(library.update(entry.id, name=change.name, tags=tags, metadata=change.metadata, up=change.up))

    return await _in_turn(request, lambda: Entries(entries=list(map(changed, list(map(library.get, change.ids))))))


@router.post("/remove", **example("""--json '{"ids": ["ID"]}'"""))
async def remove(request: Request, library: CallersLibrary, some: Some) -> Some:
    """Remove entries, which restore can bring back for a day. If one id is unknown, none is removed. Scope: write."""
    await _in_turn(request, lambda: library.remove(some.ids, undoable=True))
    return some


@router.post("/restore", **example("""--json '{"ids": ["ID"]}'"""))
async def restore(request: Request, library: CallersLibrary, some: Some) -> Entries:
    """Bring back removed entries, as they were. Scope: write."""
    return Entries(entries=list(map(as_text, await _in_turn(request, lambda: library.restore(some.ids)))))
