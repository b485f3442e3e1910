"""The routes that hand out files."""

import tempfile
import zipfile
from collections.abc import Iterable
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from sketchshape import Entry, InputError, Library, LibraryError, NotFoundError
from sketchshape.api.options import PrintFormat
from sketchshape.remote.messages import sendable
from sketchshape_services.web.fields import CallersLibrary, Id, example, new_router

FORMAT = "One file that is ready for a slicer, in place of the originals."
LEFT_OUT = "sketchshape-left-out"  # a header, with the number of entries that a ZIP lacks

router = new_router()


class Wanted(BaseModel):
    ids: list[str] = Field(min_length=1, max_length=1000, description="Up to 1,000.")
    format: PrintFormat | None = Field(default=None, description=FORMAT)


@router.get("/download", **example("-G -d id=ID -o model", "application/octet-stream"))
def download(
    library: CallersLibrary, id: Id, format: Annotated[PrintFormat | None, Query(description=FORMAT)] = None
) -> Response:
    """Get an entry's original file, or a zip file of it with its buffers, materials and textures. Scope: download."""
    files = {_safe(path): data for path, data in library.files(id, format).items()}
    path, data = next(iter(files.items()))
    if len(files) == 1:
        return Response(data, media_type="application/octet-stream", headers=_saved_as(path))
    folder = tempfile.TemporaryDirectory()
    with zipfile.ZipFile(packed := Path(folder.name, "model.zip"), "w") as archive:
        for member in files.items():
            archive.writestr(*member)
    headers, cleanup = _saved_as(f"{PurePosixPath(path).name}.zip"), BackgroundTask(folder.cleanup)
    return FileResponse(packed, headers=headers, media_type="application/octet-stream", background=cleanup)


@router.post("/download", **example("""--json '{"ids": ["ID"], "format": "stl"}' -o models.zip""", "application/zip"))
def download_many(library: CallersLibrary, wanted: Wanted) -> Response:
    """Get several entries as one zip file, with their credits. It names any that it lacks. Scope: download."""
    folder = tempfile.TemporaryDirectory()
    with zipfile.ZipFile(
        packed := Path(folder.name, "models.zip"), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        failures = _pack(library, dict.fromkeys(wanted.ids), wanted.format, archive)
    headers = _saved_as(packed.name) | {LEFT_OUT: str(failures)}
    return FileResponse(packed, headers=headers, background=BackgroundTask(folder.cleanup))


@router.get("/export", **example("-o library.zip", "application/zip"))
def export(library: CallersLibrary) -> Response:
    """Get the whole library as one zip file. Scope: download."""
    folder = tempfile.TemporaryDirectory()
    library.export(path := Path(folder.name, "library.zip"))
    return FileResponse(path, filename=path.name, background=BackgroundTask(folder.cleanup))


def _pack(library: Library, ids: Iterable[str], format: PrintFormat | None, archive: zipfile.ZipFile) -> int:
    """In their folders, where a model of several files gets one of its own. Returns how many could not be had."""
    taken, notes, failures = {"credits.txt", "left out.txt"}, dict[str, str](), dict[str, Exception]()
    for entry_id in ids:
        entry = None
        try:
            entry = library.get(entry_id)
            files = library.files(entry_id, format)
        except (NotFoundError, InputError, LibraryError) as error:
            failures[entry.name if entry else entry_id] = error
            continue
        first = PurePosixPath(_safe(next(iter(files))))
        name, suffix = _safe(f"{entry.folder}/{first.stem}"), first.suffix * (len(files) == 1)
        places = (f"{name}{f' ({number})' * (number > 1)}{suffix}" for number in count(1))
        taken.add((place := next(each for each in places if each.casefold() not in taken)).casefold())
        for path, data in files.items():
            archive.writestr(place if len(files) == 1 else f"{place}/{_safe(path)}", data)
        notes[place] = _credit(entry)
    if failures and not notes:
        raise next(iter(failures.values()))
    if any(notes.values()):
        archive.writestr("credits.txt", "\n".join(f"{place}\n{note}" for place, note in notes.items() if note))
    if failures:
        archive.writestr("left out.txt", "".join(f"{sendable(f'{name}: {why}')}\n" for name, why in failures.items()))
    return len(failures)


def _credit(entry: Entry) -> str:
    return "".join(f"  {key}: {text}\n" for key, text in entry.credit.items())


def _safe(path: str) -> str:
    """It stays within the folder that it is unpacked in, on Windows too."""
    parts = sendable(path).translate(dict.fromkeys([*range(32), *b"\\:"], "_")).split("/")
    return "/".join(part for part in parts if part.strip(". ")) or "model"


def _saved_as(name: str) -> dict[str, str]:
    return {"content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
