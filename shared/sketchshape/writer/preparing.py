"""Preparing: from files to finished drafts, each with its normal form and features. It changes no entry."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeGuard, TypeVar

from sketchshape.api.commands import EntryCommand, Plan, Put
from sketchshape.api.errors import SetupError
from sketchshape.api.queries import NormalPhoto
from sketchshape.api.records import Record
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.layout import Features, features_key, normal_form_key
from sketchshape.geometry.formats.registry import UNITLESS_SUFFIXES, suffix_of
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.sketches.photos import decode_photo
from sketchshape.stages.features import embed_meshes, embed_photos, settle_up, suggested_words
from sketchshape.stages.interfaces import MeshSource, Pipeline
from sketchshape.system.blas import one_blas_thread
from sketchshape.writer.drafts import (
    Draft,
    check_given_bytes,
    is_same_form,
    read_again,
    read_and_weigh,
    standing,
    surveyed,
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

    def __init__(self, pipeline: Pipeline, catalog: Catalog) -> None:
        """Features that the catalog has are not made again."""
        self.pipeline, self.catalog, self.store = pipeline, catalog, catalog.store
        self.generation = pipeline.model.fingerprint
        self._shapes_a_batch: int | None = None

    def prepare(self, plans: Iterable[Plan]) -> Iterator[list[Prepared]]:
        """An outcome for each plan, in order."""
        read_next = partial(self._read_batch, iter(plans))
        with ThreadPoolExecutor(1) as reader:
            batch = read_next()
            while batch:
                # Until something has been embedded, the networks are not loaded and their pace is unknown.
                next_batch = reader.submit(read_next).result if self._shapes_a_batch else read_next
                yield [self._with_words(outcome) for outcome in self._finish(batch)]
                batch = next_batch()

    @one_blas_thread()
    def _read_batch(self, plans: Iterator[Plan]) -> list[Prepared]:
        batch: list[Prepared] = []
        deadline, readers = time.monotonic() + BATCH_SECONDS, self._readers()
        with ThreadPoolExecutor(readers or 1) as pool:
            while some := list(islice(plans, 2 * readers or 1)):
                batch += (pool.map if readers else map)(_attempt, (partial(self._read, plan) for plan in some))
                if self._is_full(batch) or time.monotonic() > deadline:
                    break
        return batch

    def _readers(self) -> int:
        """A lone file is not worth starting any."""
        return self.pipeline.readers.count() if self._shapes_a_batch else 0

    def _is_full(self, batch: Sequence[Prepared]) -> bool:
        drafts = [outcome for outcome in batch if isinstance(outcome, Draft)]
        return (
            len(batch) >= MOST_DRAFTS
            or sum(draft.needs_features for draft in drafts) >= (self._shapes_a_batch or 1)
            or sum(draft.size for draft in drafts) >= MOST_BYTES
        )

    def _read(self, plan: Plan) -> EntryCommand | Record:
        """All that needs no network."""
        if not (isinstance(put := plan(), Put) and put.has_bytes):
            return put
        draft = Draft(**vars(put))
        if draft.normal_form is not None:
            draft = draft if draft.generation == self.generation else replace(draft, features=None)
            check_given_bytes(draft, self.pipeline.model.config)
            draft = surveyed(read_again(draft))
        else:
            draft = replace(draft, record=self._as_it_will_stand(put))
            read = partial(self.pipeline.readers.call, read_and_weigh) if self._readers() else read_and_weigh
            draft = replace(read(draft, self.pipeline.model.config.has_vocabulary), file=draft.file)
        return self._identify(draft) if draft.needs_features and not draft.needs_up else draft

    def _as_it_will_stand(self, put: Put) -> Record:
        """With what its entry is known by. The writer turns the shape if someone says otherwise meanwhile."""
        record, before = put.record, self.catalog.record(put.record.slot)
        up = record.said_up or record.entry.up
        if before and put.labelling == "add":
            up = up or before.said_up
            if not record.units and suffix_of(record.files[0]) in UNITLESS_SUFFIXES:
                record = replace(record, units=before.units)
        return record.with_entry(up=up or (before.entry.up if before and before.content == record.content else None))

    @one_blas_thread()
    def _finish(self, batch: Sequence[Prepared]) -> list[Prepared]:
        start = time.monotonic()
        stood = iter(_together_or_alone(self._stand_up, list(filter(_has_doubt, batch))))
        batch = [next(stood) if _has_doubt(each) else each for each in batch]
        new = {draft.record.shape: draft for draft in filter(_needs_features, batch)}
        if not new:
            return list(batch)
        made = dict(zip(new, _together_or_alone(self._embed, list(new.values())), strict=True))
        pace = len(new) / (time.monotonic() - start)
        self._shapes_a_batch = max(1, min(int(pace * BATCH_SECONDS), MOST_DRAFTS))

        def with_features(draft: Draft) -> Prepared:
            features = made[draft.record.shape]
            return features if isinstance(features, Exception) else self._with_features(draft, features)

        return [with_features(each) if _needs_features(each) else each for each in batch]

    def _stand_up(self, drafts: Sequence[Draft]) -> list[Draft]:
        ups = settle_up(self.pipeline, [draft.ways_up for draft in drafts if draft.ways_up])
        stood = (
            standing(draft, decode_mesh(draft.normal_form or b""), up) for draft, up in zip(drafts, ups, strict=True)
        )
        return [self._identify(replace(draft, ways_up=None)) for draft in stood]

    def _identify(self, draft: Draft) -> Draft:
        """Take its shape's features, if the library has them."""
        shape = draft.record.shape
        if Features.if_whole(features := self.store.get(features_key(self.generation, shape))):
            stored = self.store.get(normal_form_key(shape))
            if stored and is_same_form(stored, draft.normal_form or b""):
                return self._with_features(replace(draft, normal_form=stored), features)
        return self._with_features(draft, None)

    def _with_words(self, outcome: Prepared) -> Prepared:
        if not isinstance(outcome, Draft) or outcome.features is None:
            return outcome
        words = suggested_words(self.pipeline.model.config, Features.decode(outcome.features))
        return replace(outcome, record=outcome.record.with_entry(words=words))

    def _with_features(self, draft: Draft, features: bytes | None) -> Draft:
        return replace(draft, features=features, generation=self.generation)

    def _embed(self, drafts: Sequence[Draft]) -> list[bytes]:
        photos = [_photo(draft) for draft in drafts if draft.record.is_photo]
        meshes = [self._source(draft) for draft in drafts if not draft.record.is_photo]
        of_photos = iter(embed_photos(self.pipeline, photos) if photos else [])
        of_meshes = iter(embed_meshes(self.pipeline, meshes) if meshes else [])
        return [next(of_photos if draft.record.is_photo else of_meshes).encode() for draft in drafts]

    def _source(self, draft: Draft) -> MeshSource:
        assert draft.normal_form
        if draft.key and self.store.get(draft.key) != draft.normal_form:
            self.store.put(draft.key, draft.normal_form)
        return draft.key or draft.normal_form


def _photo(draft: Draft) -> NormalPhoto:
    photo = decode_photo(draft.normal_form or b"")
    assert photo
    return photo


def _needs_features(outcome: Prepared) -> TypeGuard[Draft]:
    return isinstance(outcome, Draft) and outcome.needs_features


def _has_doubt(outcome: Prepared) -> TypeGuard[Draft]:
    return isinstance(outcome, Draft) and outcome.ways_up is not None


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
