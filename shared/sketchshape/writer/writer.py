"""Committing: every change to a library's entries and features."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from sketchshape.api.errors import DamagedError, InputError, SetupError
from sketchshape.api.filters import Selection
from sketchshape.api.results import Progress
from sketchshape.catalog import layout
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.generations import create_library
from sketchshape.catalog.layout import Features, Record
from sketchshape.catalog.verifying import damaged_entries
from sketchshape.stages.features import suggested_words
from sketchshape.stages.interfaces import Pipeline
from sketchshape.sync.destination import put
from sketchshape.writer.drafts import Draft, Plan, is_same_form, turned_over, with_stored_form
from sketchshape.writer.preparing import Preparer
from sketchshape.writer.trash import from_trash, into_trash

RELABELLED_AT_ONCE = 500


class Writer:
    """The `Destination` that stores: it prepares with one model's pipeline, and commits each batch as one change.

    The caller sees to it that there is one writer.
    """

    def __init__(self, database: CatalogDatabase, pipeline: Pipeline, after_change: Callable[[], None]) -> None:
        self.database, self.catalog, self.store = database, database.catalog, database.catalog.store
        self.model, self.preparer, self.after_change = pipeline.model, Preparer(pipeline, self.store), after_change

    def lookup(self, entry_id: str) -> Record | None:
        return self.catalog.record(layout.hashed(entry_id))

    def records(self, selection: Selection) -> list[Record]:
        return self.database.records(selection)

    def damaged(self, entry_ids: Sequence[str], thorough: bool) -> set[str]:
        return damaged_entries(self.catalog, entry_ids, thorough)

    def apply(self, plans: Iterable[Plan]) -> Iterator[Record | InputError]:
        for batch in self.preparer.prepare(partial(self._carry_out, plan) for plan in plans):
            if drafts := [outcome for outcome in batch if isinstance(outcome, Draft)]:
                self._commit(drafts)
            for outcome in batch:
                if isinstance(outcome, SetupError) or not isinstance(outcome, Draft | Record | InputError):
                    raise outcome
                yield outcome.record if isinstance(outcome, Draft) else outcome

    def delete(self, entry_ids: Sequence[str], undoable: bool = False) -> None:
        kept = into_trash(self.catalog, entry_ids) if undoable else {}
        self.catalog.write(kept | dict.fromkeys(map(layout.hashed, entry_ids)))
        self.after_change()

    def restore(self, entry_id: str) -> Record:
        slots, change = from_trash(self.catalog, entry_id)
        if isinstance(change, Record):
            return change
        record = put(self, change)
        self.catalog.write(dict.fromkeys(slots))
        return record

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
                self.after_change()

    def _carry_out(self, plan: Plan) -> Draft | Record:
        return turned_over(change, self.catalog) if isinstance(change := plan(), Draft) else change

    def _stored_draft(self, record: Record) -> Draft | Record:
        try:
            return record if self._stored_features(record) else with_stored_form(record, self.catalog)
        except DamagedError as error:
            self.catalog.leave_out(error)
            return record

    def _commit(self, drafts: Sequence[Draft]) -> None:
        create_library(self.catalog, self.model)
        with self.catalog.writing({draft.record.slot: draft.record for draft in drafts}):
            self.catalog.for_each(self._put_bytes, drafts)
        self.after_change()

    def _put_bytes(self, draft: Draft) -> None:
        """Those that the store lacks, or has damaged."""
        if draft.normal_form is not None and draft.features is not None:
            key, features = layout.normal_form_key(draft.record.shape), self._features_key(draft.record)
            if (stored := self.store.get(key)) is None:
                self.store.put(key, draft.normal_form)
                self.store.put(features, draft.features)
            elif not is_same_form(stored, draft.normal_form):
                # Or an earlier release misread the file. Until the mesh is replaced too, adding it does both again.
                self.store.put(features, draft.features)
                self.store.put(key, draft.normal_form)
            elif not self._stored_features(draft.record):
                self.store.put(features, draft.features)
        if draft.file and not draft.record.linked:
            self.catalog.put_original(draft.file)

    def _features_key(self, record: Record) -> str:
        return layout.features_key(self.model.fingerprint, record.shape)

    def _stored_features(self, record: Record) -> Features | None:
        return Features.if_whole(self.store.get(self._features_key(record)))
