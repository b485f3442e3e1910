"""Preparing: from files to finished drafts, each with its normal forms and features. It changes no entry."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeGuard, TypeVar

from sketchshape.api.commands import EntryCommand, Plan, Put
from sketchshape.api.errors import SetupError
from sketchshape.api.options import KIND
from sketchshape.api.records import Record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.features import Features
from sketchshape.catalog.layout import features_key, normal_form_key, original_key
from sketchshape.channels.kind import suggested_words
from sketchshape.channels.registry import Channels
from sketchshape.channels.sitting import Sitter
from sketchshape.geometry.formats.registry import UNITLESS_SUFFIXES, suffix_of
from sketchshape.stages.interfaces import MeshSource
from sketchshape.stages.standing import settle_up
from sketchshape.system.blas import one_blas_thread
from sketchshape.writer.drafts import (
    Draft,
    as_saved,
    check_given_bytes,
    is_same_form,
    read_again,
    read_file,
    surveyed,
    turned_over,
)

BATCH_SECONDS = 1  # about the most work that a crash loses, or that a caller waits to hear of, if a shape takes less
MOST_DRAFTS, MOST_BYTES = 64, 64 << 20  # in one batch

T = TypeVar("T")
Prepared = EntryCommand | Record | Exception  # to be committed, there already, or why it is neither


class Preparer:
    """Reads, normalises, renders and embeds, for the embedded library and for the service alike.

    One batch is read while the one before it is embedded. A batch has as many shapes as the last one showed that the
    stages can do in about a second: one on a slow CPU, and many on a GPU. Whatever fails, fails alone.
    """

    def __init__(self, channels: Channels, catalog: Catalog) -> None:
        """Features that the catalog has are not made again."""
        self.channels, self.pipeline, self.catalog, self.store = channels, channels.pipeline, catalog, catalog.store
        self._shapes_a_batch: int | None = None
        self._has_read = False

    def prepare(self, plans: Iterable[Plan]) -> Iterator[list[Prepared]]:
        """An outcome for each plan, in order."""
        read_next = partial(self._read_batch, iter(plans))
        with ThreadPoolExecutor(1) as reader:
            batch = read_next()
            while batch:
                # Until a batch is done, the networks are not loaded and their pace is unknown.
                next_batch = reader.submit(read_next).result if self._shapes_a_batch else read_next
                yield self._finish(batch)
                batch = next_batch()

    @one_blas_thread()
    def _read_batch(self, plans: Iterator[Plan]) -> list[Prepared]:
        batch: list[Prepared] = []
        deadline = time.monotonic() + BATCH_SECONDS
        while some := list(islice(plans, 2 * (readers := self._readers()) or 1)):
            with ThreadPoolExecutor(readers or 1) as pool:
                batch += (pool.map if readers else map)(_attempt, (partial(self._read, plan) for plan in some))
            self._has_read = self._has_read or isinstance(batch[-1], Draft)
            if self._is_full(batch) or time.monotonic() > deadline:
                break
        return batch

    def _readers(self) -> int:
        """A lone file is not worth starting any."""
        return self.pipeline.readers.count() if self._has_read else 0

    def _is_full(self, batch: Sequence[Prepared]) -> bool:
        drafts = [outcome for outcome in batch if isinstance(outcome, Draft)]
        return (
            len(batch) >= MOST_DRAFTS
            or sum(bool(draft.to_make) for draft in drafts) >= (self._shapes_a_batch or 1)
            or sum(draft.size for draft in drafts) >= MOST_BYTES
        )

    def _read(self, plan: Plan) -> EntryCommand | Record:
        """All that needs no network."""
        if not (isinstance(put := plan(), Put) and put.has_bytes):
            return put
        draft = Draft(**vars(put))
        before = None if draft.follows else self.catalog.record(put.record.slot)
        if before and not before.entry.waiting:  # what could be found goes on being found
            draft = replace(draft, in_passes=False)
        if draft.normal_form is None:
            draft = self._with_what_is_known(draft, before) if before else draft
            draft = replace(draft, record=_as_it_will_stand(draft, before))
            read = partial(self.pipeline.readers.call, read_file) if self._readers() else read_file
            draft = replace(read(draft, self.pipeline.model.config.has_vocabulary), file=draft.file)
        else:
            check_given_bytes(draft, self.channels)
            draft = draft if draft.follows else surveyed(read_again(draft))
        return self._identify(draft)

    def _with_what_is_known(self, draft: Draft, before: Record) -> Draft:
        """An upload of an entry's own file keeps the textures that it does not bring, and so its paint."""
        is_upload = draft.labelling == "add" and not draft.record.entry.source
        if not (draft.file and is_upload and before.content == draft.record.content) or before.linked:
            return draft
        kept = {name: self.store.get(original_key(digest, 0)) for name, digest in before.present_attachments.items()}
        brought = {name: data for name, data in draft.file.attachments.items() if data}
        return replace(draft, file=replace(draft.file, attachments=kept | brought))

    @one_blas_thread()
    def _finish(self, batch: Sequence[Prepared]) -> list[Prepared]:
        start = time.monotonic()
        stood = iter(_together_or_alone(self._stand_up, list(filter(_has_doubt, batch))))
        batch = [next(stood) if _has_doubt(each) else each for each in batch]
        new = {(draft.record.shapes, draft.to_make): draft for draft in filter(_needs_features, batch)}
        made = dict(zip(new, _together_or_alone(self._embed, list(new.values())), strict=True))
        pace = int(BATCH_SECONDS * len(new) / (time.monotonic() - start)) if new else self._shapes_a_batch or 1
        self._shapes_a_batch = max(1, min(pace, MOST_DRAFTS))

        def with_features(draft: Draft) -> Prepared:
            features = made[draft.record.shapes, draft.to_make]
            return features if isinstance(features, Exception) else self._having(draft, {**draft.features, **features})

        return [with_features(each) if _needs_features(each) else each for each in batch]

    def _stand_up(self, drafts: Sequence[Draft]) -> list[Draft]:
        shapes = [(as_saved(draft.normal_form or b"", draft.record), draft.record.doubts) for draft in drafts]
        return [self._identify(each) for each in map(turned_over, drafts, settle_up(self.pipeline, shapes))]

    def _identify(self, draft: Draft) -> Draft:
        """Take those of its shape's features that the library has."""
        record, features = draft.record, dict(draft.features)
        if (stored := self.store.get(normal_form_key(record.shape))) is None:
            return self._having(draft, features)
        if not is_same_form(stored, draft.normal_form or b""):  # other entries may share it, and need new ones at once
            return self._having(replace(draft, in_passes=False), features)
        for name, channel in self.channels.items():
            if channel.fingerprint not in features and (shape := record.seen_by(name)):
                data = self.store.get(features_key(channel.fingerprint, shape))
                features |= {channel.fingerprint: data} if data and Features.if_whole(data) else {}
        return self._having(replace(draft, normal_form=stored), features)

    def _having(self, draft: Draft, features: Mapping[str, bytes]) -> Draft:
        """All wait while the up axis is in doubt, and the first pass begins by settling that."""
        record, channels = draft.record, self.channels
        lacking = (name for name, channel in channels.items() if channel.fingerprint not in features or record.doubts)
        waiting = set(filter(record.seen_by, lacking))
        kind = None if KIND in waiting else Features.decode(features[channels[KIND].fingerprint])
        words = suggested_words(self.pipeline.model.config, kind)
        return replace(draft, record=record.with_entry(waiting=tuple(sorted(waiting)), words=words), features=features)

    def _embed(self, drafts: Sequence[Draft]) -> list[dict[str, bytes]]:
        sitters = [
            Sitter(draft.normal_form or b"", draft.painted_form, partial(self._source, draft)) for draft in drafts
        ]
        made = self.channels.make([(sitter, draft.to_make) for sitter, draft in zip(sitters, drafts, strict=True)])
        return [{self.channels[name].fingerprint: each.encode() for name, each in its.items()} for its in made]

    def _source(self, draft: Draft, form: bytes) -> MeshSource:
        """A key names its content, as the stages remember what they have read."""
        if draft.staging is None:
            return form
        key = next(key for key, data in draft.forms.items() if data is form)
        if self.store.get(key) != form:
            key = draft.staging + hashlib.sha256(form).hexdigest() if draft.staging else key
            self.store.put(key, form)
        return key


def _as_it_will_stand(put: Put, before: Record | None) -> Record:
    """With what its entry is known by. The writer turns the shape if someone says otherwise meanwhile."""
    record, said = put.record, put.record.said_up
    if before and put.labelling == "add":
        said = said or (None if record.entry.up else before.said_up)
        if not record.units and suffix_of(record.files[0]) in UNITLESS_SUFFIXES:
            record = replace(record, units=before.units)
    known = before if before and before.content == record.content and not record.entry.up else record
    return replace(record.with_entry(up=said or known.entry.up), doubts={} if said else known.doubts)


def _needs_features(outcome: Prepared) -> TypeGuard[Draft]:
    return isinstance(outcome, Draft) and bool(outcome.to_make)


def _has_doubt(outcome: Prepared) -> TypeGuard[Draft]:
    return isinstance(outcome, Draft) and bool(outcome.record.doubts) and bool(outcome.to_make)


def _together_or_alone(
    work: Callable[[Sequence[Draft]], Sequence[T]], drafts: Sequence[Draft]
) -> Sequence[T | Exception]:
    try:
        return work(drafts) if drafts else []
    except Exception as error:
        if len(drafts) == 1 or isinstance(error, SetupError):
            return [error] * len(drafts)
    return [_together_or_alone(work, [draft])[0] for draft in drafts]


def _attempt(work: Callable[[], EntryCommand | Record]) -> Prepared:
    try:
        return work()
    except Exception as error:  # the caller raises or reports it, once its neighbours are safe
        return error
