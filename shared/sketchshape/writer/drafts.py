"""A file on its way into a library."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from sketchshape.api import limits
from sketchshape.api.commands import Put
from sketchshape.api.errors import DamagedError, InputError
from sketchshape.api.files import MISSING
from sketchshape.api.records import Record
from sketchshape.api.shapes import Axis, Mesh
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import Features
from sketchshape.geometry.attachments import find_attachments
from sketchshape.geometry.loading import load_mesh
from sketchshape.geometry.mesh import UPRIGHT, decode_mesh, encode_mesh, is_drawable, turn
from sketchshape.geometry.signatures import MOST_FACES, survey
from sketchshape.models.config import ModelConfig
from sketchshape.sketches.photos import decode_photo, encode_photo, read_photo

if TYPE_CHECKING:
    from sketchshape.upright.choosing import UpCandidates


@dataclass(frozen=True)
class Draft(Put):
    """A `Put` while it is prepared. A new file comes with nothing else, and an imported entry with all its bytes."""

    key: str | None = None  # where stages in other processes can be left the normal form; it may not fit a message
    empties: str = ""  # the item of the trash that it comes from
    ways_up: "UpCandidates | None" = None  # while its up axis is in doubt

    @property
    def size(self) -> int:
        parts = [self.file.data, *self.file.companions.values()] if self.file else []
        return sum(map(len, parts)) + len(self.normal_form or b"")

    @property
    def needs_up(self) -> bool:
        return not self.record.is_photo and self.record.entry.up is None

    @property
    def needs_features(self) -> bool:
        return self.normal_form is not None and self.features is None


def copy_of(record: Record, catalog: Catalog) -> Draft:
    """An entry with those of its stored bytes that are sound, if the rest can be made from them."""
    generation = str(catalog.generation())
    try:
        file = None if record.linked else catalog.original(record)
        normal_form = catalog.store.get(layout.normal_form_key(record.shape))
        if file and not layout.is_normal_form(normal_form):
            return Draft(record, file)
        normal_form = normal_form if file else catalog.normal_form(record.shape)
    except DamagedError as error:
        raise InputError(str(error)) from None
    features = catalog.store.get(layout.features_key(generation, record.shape))
    return Draft(record, file, normal_form, features if Features.if_whole(features) else None, generation)


def with_stored_form(record: Record, catalog: Catalog) -> Draft:
    """For an entry that may lack only its features."""
    return Draft(record, normal_form=catalog.normal_form(record.shape), key=layout.normal_form_key(record.shape))


def read_file(draft: Draft) -> Draft:
    """Give a draft the normal form of its file, if it has one. A mesh whose up axis is unknown keeps its own axes."""
    if (file := draft.file) is None:
        return draft
    record = draft.record
    if record.is_photo:
        photo = encode_photo(read_photo(file.data, file.name))
        return replace(draft, record=record.with_entry(triangles=None, up=None), normal_form=photo)
    loaded = load_mesh(file, record.entry.plate, record.units)
    units = "mm" if loaded.in_millimetres else None
    record = record.with_entry(triangles=loaded.triangles, size=loaded.size, units=units)
    signatures = survey(loaded.original if loaded.triangles <= MOST_FACES else loaded.mesh)
    draft = replace(draft, record=replace(record, survey=signatures.encode()))
    if up := record.entry.up or loaded.up:
        return standing(draft, loaded.mesh, up)
    return replace(draft, normal_form=encode_mesh(loaded.mesh))


def read_and_weigh(draft: Draft, will_look: bool) -> Draft:
    """All that a new file needs before the networks. The result lacks the file, which its caller has."""
    draft = replace(read_file(draft), file=None)
    if not (draft.needs_up and draft.normal_form):
        return draft
    from sketchshape.upright.choosing import weigh_geometry  # SciPy's import would slow every search's start

    return replace(draft, ways_up=weigh_geometry(decode_mesh(draft.normal_form), will_look, draft.usual_up))


def read_again(draft: Draft) -> Draft:
    """For an entry of format 1, which has no size. It keeps its mesh unless its file is now read otherwise."""
    if draft.file is None or draft.record.is_photo or draft.record.entry.size:
        return draft
    with suppress(InputError):  # what is refused today stays as it was stored
        read, record = read_file(draft), draft.record
        is_same = is_same_form(draft.normal_form or b"", read.normal_form or b"")
        # Its textures were not kept. With their names, the next sync sees that they are there.
        named = dict.fromkeys(find_attachments(draft.file.name, draft.file.data, lambda _: None), "")
        stamps = record.stamps and record.stamps[: len(record.files)] + (MISSING,) * len(named)
        read = replace(read, record=replace(read.record, attachments=named, stamps=stamps))
        return replace(read, normal_form=draft.normal_form) if is_same else replace(read, features=None)
    return draft


def is_same_form(stored: bytes, new: bytes) -> bool:
    """Of one file's normal forms, which rounding can change a little, and a better reader a lot."""
    if stored == new:
        return True
    if not (layout.is_normal_form(stored) and is_drawable(stored) and is_drawable(new)):
        return False
    first, second = decode_mesh(stored), decode_mesh(new)
    gap = np.abs(np.ptp(first.vertices, axis=0) - np.ptp(second.vertices, axis=0)).max()
    return bool(gap < 1e-3 and abs(len(first.faces) - len(second.faces)) <= 0.001 * len(first.faces))


def standing(draft: Draft, mesh: Mesh, up: Axis) -> Draft:
    return replace(draft, record=draft.record.with_entry(up=up), normal_form=encode_mesh(turn(mesh, UPRIGHT[up])))


def turned_over(draft: Draft, record: Record) -> Draft:
    """With its mesh standing as another record of the same content says."""
    assert draft.normal_form and draft.record.entry.up and record.entry.up
    mesh = turn(decode_mesh(draft.normal_form), np.transpose(UPRIGHT[draft.record.entry.up]))
    return standing(Draft(record, draft.file, key=layout.normal_form_key(record.shape)), mesh, record.entry.up)


def surveyed(draft: Draft) -> Draft:
    """For an entry that has come without its file."""
    if draft.normal_form is None or draft.record.is_photo or draft.record.survey:
        return draft
    return replace(draft, record=replace(draft.record, survey=survey(decode_mesh(draft.normal_form)).encode()))


def check_given_bytes(draft: Draft, config: ModelConfig) -> None:
    """Refuse a normal form or features from elsewhere that would break a render or a search."""
    assert draft.normal_form is not None
    record, entry, file = draft.record, draft.record.entry, draft.file
    if file and not record.describes(file):
        raise InputError(f"{entry.name} does not match its digest")
    if not record.is_photo:
        limits.check_choice("up", entry.up, Axis)
    if not layout.is_normal_form(draft.normal_form) or record.is_photo != bool(decode_photo(draft.normal_form)):
        raise InputError(f"{entry.name}: its {'picture' if record.is_photo else 'render mesh'} is damaged")
    if draft.features is not None and not _could_have_made(config, draft.features, record.is_photo):
        raise InputError(f"{entry.name}: its features are damaged")


def _could_have_made(config: ModelConfig, features: bytes, of_photo: bool) -> bool:
    if (decoded := Features.if_whole(features)) is None:
        return False
    arrays = vars(decoded).values()
    views = 1 if of_photo else len(config.angles("lines"))
    expected = [(config.semantic_size,), (views, config.view_size), (config.surface_size,)]
    return [array.shape for array in arrays] == expected and all(np.isfinite(array).all() for array in arrays)
