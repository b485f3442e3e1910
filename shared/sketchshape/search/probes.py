"""From any kind of query to the vectors that shapes are compared with."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.options import COLOUR, KIND, LOOK
from sketchshape.api.queries import Drawing, GivenShape, NormalPhoto, Query, StoredShape
from sketchshape.api.records import Record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.features import Features
from sketchshape.channels.probe import Probe
from sketchshape.channels.registry import Channels
from sketchshape.channels.sitting import Sitter
from sketchshape.geometry.mesh import UPRIGHT, encode_mesh, turn
from sketchshape.geometry.palettes import colours_named
from sketchshape.search.finder import Finder
from sketchshape.sketches.pages import of_one_query
from sketchshape.sketches.photos import encode_photo
from sketchshape.stages.interfaces import Pipeline
from sketchshape.stages.pages import views_of
from sketchshape.stages.standing import find_up
from sketchshape.system.vectors import unit
from sketchshape.vectors.rows import Row


def make_probe(query: Query, channels: Channels, catalog: Catalog) -> Probe:
    def example(entry_id: str) -> Row:
        return Row.of(record := catalog.find(entry_id), _of_entry(record, channels, catalog), channels.layout)

    more_like, not_like = (tuple(map(example, ids)) for ids in (query.more_like, query.not_like))
    return replace(_unsteered(query, channels, catalog), more_like=more_like, not_like=not_like)


def with_wishes(probe: Probe, channels: Channels, finder: Finder) -> Probe:
    """A channel that has seen no entry costs nothing."""
    further = (channels[name] for name in channels.pipeline.model.config.more_channels)
    heeding = (channel for channel in further if channel.heeds(probe) and finder.index.holds(channel.name))
    return replace(probe, wishes={channel.name: channel.wants(probe) for channel in heeding})


def _unsteered(query: Query, channels: Channels, catalog: Catalog) -> Probe:
    if query.text is None:
        return _of_subject(query, channels, catalog)
    if not (config := channels.pipeline.model.config).reads_words:
        raise InputError(
            f"this library's model ({config.name}) cannot read words; leave them out, or reindex with the default model"
        )
    words, phrase = channels.pipeline.encoder.read(query.text)
    if query.subject is None:
        return Probe("words", words, text=query.text, phrase=phrase)
    probe = replace(_of_subject(query, channels, catalog), text=query.text, phrase=phrase)
    named, says_more = colours_named(query.text)
    if named and not says_more and COLOUR in channels:  # "red" is no kind of thing
        return probe
    return replace(probe, semantic=unit(probe.semantic + words), words=words)


def sketch_probe(drawings: Sequence[Drawing], pipeline: Pipeline) -> Probe:
    """Of one thing, from one side or several."""
    sketches = pipeline.encoder.encode(np.stack([drawing.picture for drawing in drawings]))
    semantic = unit(sketches.semantic.sum(axis=0))
    return Probe("sketch", semantic, sketches.view_specific, sketches.descriptor, drawings=tuple(drawings))


def _of_subject(query: Query, channels: Channels, catalog: Catalog) -> Probe:
    pipeline, is_photo = channels.pipeline, False
    match query.subject:
        case Drawing() as first:
            read = [views_of(each, pipeline) or [each] for each in (first, *query.other_sides)]
            return sketch_probe(of_one_query(read), pipeline)
        case NormalPhoto() as photo:
            features, is_photo = _made(Sitter(encode_photo(photo)), channels), True
        case StoredShape(entry_id):
            record = catalog.find(entry_id)
            features, is_photo = _of_entry(record, channels, catalog), record.is_photo
        case GivenShape() as shape:
            features = _of_mesh(shape, channels, catalog)
    given = query.subject if isinstance(query.subject, NormalPhoto) else None
    semantic, views = features[KIND].vectors[0], features[LOOK].vectors[:, None]
    return Probe("photo" if is_photo else "shape", semantic, views, photo=given, features=features)


def _of_entry(record: Record, channels: Channels, catalog: Catalog) -> Mapping[str, Features]:
    """One that still waits for some can be asked with all the same."""
    if not record.entry.waiting:
        return catalog.features(channels.pipeline.model.fingerprint, record)
    return _made(Sitter(catalog.normal_form(record.shape), catalog.painted_form(record)), channels)


def _of_mesh(shape: GivenShape, channels: Channels, catalog: Catalog) -> Mapping[str, Features]:
    """An entry of the same file has its features, unless it came with other textures, and any up axis that was said."""
    same = next((record for record in catalog.holders(shape.digest) if record.entry.plate is None), None)
    if same and not (shape.mesh.paint and same.attachments):
        return _of_entry(same, channels, catalog)
    up = (same.entry.up if same else shape.up) or find_up(channels.pipeline, shape.mesh)
    upright = turn(shape.mesh, UPRIGHT[up])
    return _made(Sitter(encode_mesh(upright.bare), encode_mesh(upright) if upright.paint else None), channels)


def _made(sitter: Sitter, channels: Channels) -> Mapping[str, Features]:
    return channels.make([(sitter, [name for name in channels if sitter.painted or name != COLOUR])])[0]
