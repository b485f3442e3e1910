"""Search your own 3D models with a sketch. What `__all__` does not list is private."""

import os
from pathlib import Path

from sketchshape.errors import BusyError, InputError, LibraryError, NotFoundError, SketchshapeError
from sketchshape.library import Library
from sketchshape.options import Runtime
from sketchshape.results import AddResult, Entry, Hit

__all__ = [
    "AddResult",
    "BusyError",
    "Entry",
    "Hit",
    "InputError",
    "Library",
    "LibraryError",
    "NotFoundError",
    "Runtime",
    "SketchshapeError",
    "open",
]


def open(
    path: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    runtime: Runtime | None = None,
    wait: float = 30,
) -> Library:
    """The library in a folder. The folder is made when the first mesh is added.

    `model` is a shipped model's name or a model folder, for a new library; an existing one keeps its
    own. `wait` is how many seconds to wait for another process before raising `BusyError`.
    """
    from sketchshape.embedded import EmbeddedLibrary

    return EmbeddedLibrary(Path(path).expanduser().absolute(), model, runtime or Runtime(), wait)
