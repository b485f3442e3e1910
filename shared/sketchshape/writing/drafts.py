"""An entry on its way into a library."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from safetensors import SafetensorError

from sketchshape import limits
from sketchshape.errors import InputError, LibraryError
from sketchshape.geometry.files import MeshFile, load_mesh
from sketchshape.geometry.mesh import UPRIGHT, Axis, Mesh, check_encoded_mesh, encode_mesh, turn
from sketchshape.models.config import ModelConfig
from sketchshape.sketches.photos import decode_photo, encode_photo, read_photo
from sketchshape.storage import layout
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Features, Record


@dataclass(frozen=True)
class Draft:
    """A record, with as many of its bytes as exist so far. Preparing makes the rest.

    A new file comes with nothing else, and an imported entry with all of it. A draft with neither a file nor a normal
    form keeps the shape that its id has now.
    """

    record: Record
    file: MeshFile | None = None
    normal_form: bytes | None = None  # the render mesh, or a photo's grey square
    features: bytes | None = None
    generation: str = ""  # of the model that made the features
    key: str | None = None  # where stages in other processes can be left the normal form; it may not fit a message

    @property
    def size(self) -> int:
        parts = [self.file.data, *self.file.side_files.values()] if self.file else []
        return sum(map(len, parts)) + len(self.normal_form or b"")

    @property
    def needs_up(self) -> bool:
        return not self.record.is_photo and self.record.entry.up is None

    @property
    def needs_features(self) -> bool:
        return self.normal_form is not None and self.features is None


# Works out one change, which may take reading files or asking a server, so it is called in whichever thread suits.
# It gives a plain record if the library has that already, and raises `InputError` to refuse its input.
Plan = Callable[[], Draft | Record]


def copy_of(record: Record, catalog: Catalog) -> Draft:
    """Another library's entry."""
    try:
        file = None if record.linked else catalog.original(record)
        normal_form = catalog.require(layout.normal_form_key(record.shape))
    except LibraryError as error:
        raise InputError(str(error)) from None
    generation = str(catalog.generation())
    features = catalog.store.get(layout.features_key(generation, record.shape))
    return Draft(record, file, normal_form, features, generation)


def read_file(draft: Draft) -> Draft:
    """Give a draft the normal form of its file, if it has one. A mesh whose up axis is unknown keeps its own axes."""
    if (file := draft.file) is None:
        return draft
    if draft.record.is_photo:
        photo = encode_photo(read_photo(file.data, file.name))
        return replace(draft, record=draft.record.with_entry(triangles=None, up=None), normal_form=photo)
    mesh, triangles = load_mesh(file)
    draft = replace(draft, record=draft.record.with_entry(triangles=triangles))
    if up := draft.record.entry.up or file.up:
        return standing(draft, mesh, up)
    return replace(draft, normal_form=encode_mesh(mesh))


def standing(draft: Draft, mesh: Mesh, up: Axis) -> Draft:
    return replace(draft, record=draft.record.with_entry(up=up), normal_form=encode_mesh(turn(mesh, UPRIGHT[up])))


def check_given_bytes(draft: Draft, config: ModelConfig) -> None:
    """Refuse a normal form or features from elsewhere that would break a render or a search."""
    assert draft.normal_form is not None
    entry = draft.record.entry
    if draft.file and draft.file.digest != entry.digest:
        raise InputError(f"{entry.name} does not match its digest")
    if not draft.record.is_photo:
        limits.check_choice("up", entry.up, Axis)
        check_encoded_mesh(draft.normal_form)
    elif not decode_photo(draft.normal_form):
        raise InputError(f"{entry.name}: its picture is damaged")
    if draft.features is not None and not _could_have_made(config, draft.features, draft.record.is_photo):
        raise InputError(f"{entry.name}: its features are damaged")


def _could_have_made(config: ModelConfig, features: bytes, of_photo: bool) -> bool:
    try:
        arrays = vars(Features.decode(features)).values()
    except (SafetensorError, TypeError):
        return False
    views = 1 if of_photo else len(config.angles("lines"))
    expected = [(config.semantic_size,), (views, config.view_size), (config.surface_size,)]
    return [array.shape for array in arrays] == expected and all(np.isfinite(array).all() for array in arrays)
