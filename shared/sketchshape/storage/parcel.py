"""One entry with all its bytes, on its way into a library."""

from collections.abc import Callable
from dataclasses import dataclass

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
class Parcel:
    record: Record
    file: MeshFile | None  # a linked entry from an export has none
    mesh: bytes  # the render mesh, or a photo's normal form
    features: bytes | None  # if the receiving library's model has made them already

    def checked(self, config: ModelConfig) -> "Parcel":
        """Refuse bytes from elsewhere that would break a render or a search."""
        entry = self.record.entry
        if self.file and self.file.digest != entry.digest:
            raise InputError(f"{entry.name} does not match its digest")
        if not self.record.is_photo:
            limits.check_choice("up", entry.up, Axis)
            check_encoded_mesh(self.mesh)
        elif not decode_photo(self.mesh):
            raise InputError(f"{entry.name}: its picture is damaged")
        try:
            whole = self.features is None or Features.decode(self.features).fit(config, self.record.is_photo)
        except (SafetensorError, TypeError):
            whole = False
        if not whole:
            raise InputError(f"{entry.name}: its features are damaged")
        return self


def pack_file(record: Record, file: MeshFile, find_up: Callable[[Mesh], Axis]) -> Parcel:
    if record.is_photo:
        photo = encode_photo(read_photo(file.data, file.name))
        return Parcel(record.with_entry(triangles=None, up=None), file, photo, None)
    mesh, triangles = load_mesh(file)
    up = record.entry.up or file.up or find_up(mesh)
    return Parcel(record.with_entry(triangles=triangles, up=up), file, encode_mesh(turn(mesh, UPRIGHT[up])), None)


def pack_stored(record: Record, catalog: Catalog, generation: str) -> Parcel:
    """Another library's entry, with its features if they are of that generation."""
    try:
        file = None if record.linked else catalog.original(record)
        mesh = catalog.require(layout.mesh_key(record.shape))
    except LibraryError as error:
        raise InputError(str(error)) from None
    return Parcel(record, file, mesh, catalog.store.get(layout.features_key(generation, record.shape)))
