"""Committing: every change to a library's entries and features."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from sketchshape.api.commands import EntryCommand, Outcome, Plan, Refusal
from sketchshape.api.errors import DamagedError, SetupError, SketchshapeError
from sketchshape.api.records import Record, hashed
from sketchshape.api.results import Progress
from sketchshape.catalog import layout
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.generations import create_library
from sketchshape.catalog.layout import Features
from sketchshape.stages.features import suggested_words
from sketchshape.stages.interfaces import Pipeline
from sketchshape.vectors.interface import VectorIndex
from sketchshape.writer.deciding import Decider, Decision
from sketchshape.writer.drafts import Draft, is_same_form, with_stored_form
from sketchshape.writer.preparing import Prepared, Preparer

T = TypeVar("T")
RELABELLED_AT_ONCE = 500

log = logging.getLogger(__name__)


class Writer:
    """Carries out commands: it prepares a batch with one model's pipeline, and commits it as one change.

    A command meets its entry only then, as the entry then is. The caller sees to it that there is one writer.
    """

    def __init__(self, database: CatalogDatabase, pipeline: Pipeline, index: VectorIndex) -> None:
        self.database, self.catalog, self.store, self.index = database, database.catalog, database.catalog.store, index
        self.model, self.preparer = pipeline.model, Preparer(pipeline, self.catalog)
        self._decider = Decider(database, pipeline)

    def apply(self, plans: Iterable[Plan]) -> Iterator[Outcome]:
        """An outcome for each plan in order, once that is durable. A fault is raised once its neighbours are stored."""
        for batch in self.preparer.prepare(partial(self._decider.planned, plan) for plan in plans):
            for run in runs_of_distinct(batch, lambda each: each.id if isinstance(each, EntryCommand) else object()):
                decided = list(self.catalog.each(self._decider.decide, run))
                self._commit(run, [each for each in decided if isinstance(each, Decision)])
                for outcome in decided:
                    if isinstance(outcome, SetupError) or not isinstance(outcome, Decision | Refusal):
                        raise outcome
                    yield outcome.record if isinstance(outcome, Decision) else outcome

    def _commit(self, commands: Sequence[Prepared], decisions: Sequence[Decision]) -> None:
        if writes := {slot: record for decision in decisions for slot, record in decision.writes.items()}:
            create_library(self.catalog, self.model)
            senders = {hashed(each.id): each.by for each in commands if isinstance(each, EntryCommand) and each.by}
            with self.catalog.writing(writes, senders):
                self.catalog.for_each(self._put_bytes, filter(None, (decision.draft for decision in decisions)))
            self.keep_log_short()

    def keep_log_short(self) -> None:
        """Those who follow the log apply it first, or trimming would make them read every entry again."""
        if self.catalog.log.is_long():
            try:
                self.index.catch_up()
                self.database.catch_up()
            except SketchshapeError as error:  # the change itself is stored, and the next one tries again
                log.warning("The index is behind: %s", error)
            else:
                self.catalog.log.trim()

    def embed_stored_shapes(self, progress: Progress | None) -> None:
        """Give every shape this model's features, unless it has them."""
        records = {record.shape: record for record in self.catalog.records()}.values()
        plans = [partial(self._stored_draft, record) for record in records]
        done = 0
        for batch in self.preparer.prepare(plans):
            for draft in (outcome for outcome in batch if isinstance(outcome, Draft)):
                assert draft.features
                self.store.put(self._features_key(draft.record), draft.features)
            for outcome in batch:
                if isinstance(outcome, Exception):
                    raise outcome
                done += 1
                if progress:
                    progress(done, len(plans))

    def suggest_words(self) -> None:
        """Give every entry this model's words."""
        records = self.catalog.records()
        while batch := list(islice(records, RELABELLED_AT_ONCE)):
            changed = {}
            for record in batch:
                features = self._stored_features(record)
                if features and (words := suggested_words(self.model.config, features)) != record.entry.words:
                    changed[record.slot] = record.with_entry(words=words)
            if changed:
                self.catalog.write(changed)
                self.keep_log_short()

    def _stored_draft(self, record: Record) -> Draft | Record:
        try:
            return record if self._stored_features(record) else with_stored_form(record, self.catalog)
        except DamagedError as error:
            self.catalog.leave_out(error)
            return record

    def _put_bytes(self, draft: Draft) -> None:
        """Those that the store lacks, or has damaged."""
        if draft.normal_form is not None and draft.features is not None:
            key, features = layout.normal_form_key(draft.record.shape), self._features_key(draft.record)
            if (stored := self.store.get(key)) is None:
                self.store.put(key, draft.normal_form)
                self.store.put(features, draft.features)
            elif not is_same_form(stored, draft.normal_form):
                # Or a worse reader made it. Until the mesh is replaced too, adding it does both again.
                self.store.put(features, draft.features)
                self.store.put(key, draft.normal_form)
            elif not self._stored_features(draft.record):
                self.store.put(features, draft.features)
        if draft.file:
            self.catalog.put_original(draft.record, draft.file)

    def _features_key(self, record: Record) -> str:
        return layout.features_key(self.model.fingerprint, record.shape)

    def _stored_features(self, record: Record) -> Features | None:
        return Features.if_whole(self.store.get(self._features_key(record)))


def runs_of_distinct(items: Iterable[T], key: Callable[[T], object]) -> Iterator[list[T]]:
    run: dict[object, T] = {}
    for item in items:
        if (its := key(item)) in run:
            yield list(run.values())
            run = {}
        run[its] = item
    if run:
        yield list(run.values())
