"""A file on its way into a library."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from sketchshape.api import limits
from sketchshape.api.commands import Put
from sketchshape.api.errors import DamagedError, InputError
from sketchshape.api.files import MISSING, MeshFile
from sketchshape.api.queries import NormalPhoto
from sketchshape.api.records import Record, hashed
from sketchshape.api.shapes import Axis, Mesh
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.features import Features
from sketchshape.channels.registry import Channels
from sketchshape.geometry.attachments import find_attachments
from sketchshape.geometry.credits import credited
from sketchshape.geometry.loading import LoadedMesh, load_mesh
from sketchshape.geometry.mesh import UPRIGHT, decode_mesh, encode_mesh, is_drawable, turn
from sketchshape.geometry.palettes import main_colours
from sketchshape.geometry.signatures import MOST_FACES, Survey, survey
from sketchshape.models.folder import Model
from sketchshape.rendering.painting import visible_palette
from sketchshape.sketches.photos import decode_photo, encode_photo, read_photo
from sketchshape.vectors.rows import ChannelLayout

FAMILY_STEP = 0.02  # of a signature's numbers


@dataclass(frozen=True)
class Draft(Put):
    """A `Put` while it is prepared. A new file comes with nothing else, and an imported entry with all its bytes."""

    # Below which key its meshes can be left for stages in other processes, as they may not fit a message.
    # The writer gives "", which is where the library keeps them.
    staging: str | None = None
    empties: str = ""  # the item of the trash that it comes from
    follows: Record | None = None  # for a later pass, the entry as it was at the start of that
    due: tuple[str, ...] = ()  # in passes, the channels that are to see it now

    @property
    def size(self) -> int:
        parts = [self.file.data, *self.file.companions.values()] if self.file else []
        return sum(map(len, [*parts, *self.forms.values()]))

    @property
    def forms(self) -> dict[str, bytes]:
        """By their keys in a library."""
        both = zip(self.record.shapes, (self.normal_form, self.painted_form), strict=False)
        return {layout.normal_form_key(shape): data for shape, data in both if data}

    @property
    def to_make(self) -> tuple[str, ...]:
        """The channels whose features it is to get now."""
        return tuple(name for name in self.record.entry.waiting if name in self.due or not self.in_passes)


def copy_of(record: Record, catalog: Catalog, model: Model | None) -> Draft:
    """An entry with those of its stored bytes that are sound, if the rest can be made from them."""
    forms = [catalog.store.get(layout.normal_form_key(shape)) for shape in record.shapes]
    try:
        file = None if record.linked else catalog.original(record)
        if file and not all(map(layout.is_normal_form, forms)):
            return Draft(record, file)
        normal_form = forms[0] if file else catalog.normal_form(record.shape)
    except DamagedError as error:
        raise InputError(str(error)) from None
    keys = catalog.feature_keys(model.fingerprint, record) if model else {}
    found = {name: Features.if_whole(catalog.store.get(key), name) for name, key in keys.items()}
    features = {model.channels[name]: each.encode() for name, each in found.items() if model and each}
    return Draft(record, file, normal_form, next(filter(layout.is_normal_form, forms[1:]), None), features)


def with_stored_form(record: Record, catalog: Catalog) -> Draft:
    """For an entry that may lack only its features."""
    painted = catalog.painted_form(record)
    return Draft(record, normal_form=catalog.normal_form(record.shape), painted_form=painted, staging="")


def measured(record: Record, file: MeshFile) -> tuple[Record, LoadedMesh | NormalPhoto]:
    """With its file's size and signatures, and the up axis if that is said. Also what was read."""
    if record.is_photo:
        return replace(record.with_entry(triangles=None, up=None), paint=""), read_photo(file.data, file.name)
    loaded = load_mesh(file, record.entry.plate, record.units)
    units, up = "mm" if loaded.in_millimetres else None, record.entry.up or loaded.up
    signatures = survey(loaded.original if loaded.triangles <= MOST_FACES else loaded.mesh)
    record = record.with_entry(triangles=loaded.triangles, size=loaded.size, units=units, up=up)
    credit = credited(loaded.credit, record.entry.credit)
    record = record.with_entry(left_out=loaded.left_out, straightened=loaded.straightened, credit=credit)
    return replace(record, survey=signatures.encode()), loaded


def read_file(draft: Draft, will_look: bool) -> Draft:
    """All that a file needs before the networks. The result lacks the file, which its caller has.

    A mesh whose up axis is in doubt stands the likeliest way, until a model that `will_look` has looked.
    """
    assert draft.file
    record, read = measured(draft.record, draft.file)
    if isinstance(read, NormalPhoto):
        return replace(draft, record=record, file=None, normal_form=encode_photo(read))
    if (up := record.entry.up) is None:
        from sketchshape.upright.choosing import weigh_geometry  # SciPy's import would slow every search's start

        up = next(iter(odds := weigh_geometry(read.mesh, draft.usual_up)))
        record = replace(record, doubts=odds if will_look and len(odds) > 1 else {})
    record = replace(record.with_entry(colours=(), family=""), paint="")
    if read.painted:
        colours = main_colours(visible_palette(turn(read.painted, UPRIGHT[up])))
        record = record.with_entry(colours=colours, family=_family(record))
        record = replace(record, paint=hashlib.sha256(encode_mesh(read.painted)).hexdigest()[:16])
    return _standing(replace(draft, record=record, file=None), [read.mesh, read.painted], up)


def _family(record: Record) -> str:
    """Versions in other paint have the same triangles, if not always in the same order or to the last digit."""
    signature = np.rint(Survey.decode(record.survey).signatures[0] / FAMILY_STEP).astype(int)
    return hashed(f"{record.entry.triangles} {signature.tolist()}")[:16]


def read_again(draft: Draft) -> Draft:
    """For an entry of an earlier format, without paint or even a size. It keeps its mesh unless that is now another."""
    record = draft.record
    if record.paint and not draft.painted_form:
        draft = replace(draft, record=(record := replace(record.with_entry(colours=(), family=""), paint=None)))
    if draft.file is None or record.is_complete:
        return draft
    with suppress(InputError):  # what is refused today stays as it was stored
        read = replace(read_file(draft, will_look=False), file=draft.file)
        if not record.entry.size:  # its textures were not kept. With their names, the next sync sees them.
            named = dict.fromkeys(find_attachments(draft.file, lambda _: None), "")
            stamps = record.stamps and record.stamps[: len(record.files)] + (MISSING,) * len(named)
            read = replace(read, record=replace(read.record, attachments=named, stamps=stamps))
        is_same = is_same_form(draft.normal_form or b"", read.normal_form or b"")
        return replace(read, normal_form=draft.normal_form) if is_same else replace(read, features={})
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


def _standing(draft: Draft, meshes: Iterable[Mesh | None], up: Axis) -> Draft:
    """From its two meshes in the file's own axes."""
    plain, painted = (encode_mesh(turn(mesh, UPRIGHT[up])) if mesh else None for mesh in meshes)
    return replace(draft, record=draft.record.with_entry(up=up), normal_form=plain, painted_form=painted)


def as_saved(form: bytes, record: Record) -> Mesh:
    """A render mesh in its file's own axes."""
    assert record.entry.up
    return turn(decode_mesh(form), np.transpose(UPRIGHT[record.entry.up]))


def turned_over(draft: Draft, up: Axis) -> Draft:
    """With no doubt left."""
    draft = replace(draft, record=replace(draft.record, doubts={}))
    if up == draft.record.entry.up:
        return draft
    meshes = [as_saved(form, draft.record) if form else None for form in (draft.normal_form, draft.painted_form)]
    return _standing(replace(draft, features={}), meshes, up)


def surveyed(draft: Draft) -> Draft:
    """For an entry that has come without its file."""
    if draft.normal_form is None or draft.record.is_photo or draft.record.survey:
        return draft
    return replace(draft, record=replace(draft.record, survey=survey(decode_mesh(draft.normal_form)).encode()))


def check_given_bytes(draft: Draft, channels: Channels) -> None:
    """Refuse a normal form or features from elsewhere that would break a render or a search."""
    assert draft.normal_form is not None
    record, entry, file = draft.record, draft.record.entry, draft.file
    if file and not record.describes(file):
        raise InputError(f"{entry.name} does not match its digest")
    if not record.is_photo:
        limits.check_choice("up", entry.up, Axis)
    if not layout.is_normal_form(draft.normal_form) or record.is_photo != bool(decode_photo(draft.normal_form)):
        raise InputError(f"{entry.name}: its {'picture' if record.is_photo else 'render mesh'} is damaged")
    if draft.painted_form is not None and not (
        is_drawable(draft.painted_form) and decode_mesh(draft.painted_form).paint
    ):
        raise InputError(f"{entry.name}: its painted mesh is damaged")
    for channel in channels.values():
        features = draft.features.get(channel.fingerprint)
        if features is not None and not _could_have_made(channel.layout, features, record.is_photo):
            raise InputError(f"{entry.name}: its features are damaged")


def _could_have_made(channel: ChannelLayout, features: bytes, of_photo: bool) -> bool:
    if (decoded := Features.if_whole(features)) is None:
        return False
    counts, arrays = {channel.vectors, *[1] * of_photo}, (decoded.vectors, decoded.notes)
    is_shaped = any([array.shape for array in arrays] == [(count, channel.size), (channel.notes,)] for count in counts)
    return is_shaped and all(np.isfinite(array).all() for array in arrays)
