"""Committing: every change to a library's entries and features."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from sketchshape.api.commands import EntryCommand, Outcome, Plan, Refusal
from sketchshape.api.errors import DamagedError, SetupError, SketchshapeError
from sketchshape.api.options import KIND
from sketchshape.api.records import Record, hashed
from sketchshape.api.results import Progress
from sketchshape.catalog import layout
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.features import Features
from sketchshape.catalog.generations import create_library
from sketchshape.channels.kind import suggested_words
from sketchshape.channels.registry import Channels
from sketchshape.vectors.interface import VectorIndex
from sketchshape.writer.deciding import Decider, Decision
from sketchshape.writer.drafts import Draft, is_same_form
from sketchshape.writer.passes import a_pass
from sketchshape.writer.preparing import Prepared, Preparer

T = TypeVar("T")
RELABELLED_AT_ONCE = 500

log = logging.getLogger(__name__)


class Writer:
    """Carries out commands: it prepares a batch with one model's channels, and commits it as one change.

    A command meets its entry only then, as the entry then is. The caller sees to it that there is one writer.
    """

    def __init__(self, database: CatalogDatabase, channels: Channels, index: VectorIndex) -> None:
        self.database, self.catalog, self.store, self.index = database, database.catalog, database.catalog.store, index
        self.channels, self.model, self.preparer = channels, channels.pipeline.model, Preparer(channels, self.catalog)
        self._decider = Decider(database, channels)

    def apply(self, plans: Iterable[Plan]) -> Iterator[Outcome]:
        """An outcome for each plan in order, once that is durable. A fault is raised once its neighbours are stored."""
        for batch in self.preparer.prepare(partial(self._decider.planned, plan) for plan in plans):
            yield from self.commit(batch)

    def commit(self, batch: Sequence[Prepared]) -> Iterator[Outcome]:
        """The second half of that, for a batch that its preparer has made."""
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
                drawings = {key: data for decision in decisions for key, data in decision.drawings.items()}
                self.catalog.for_each(lambda each: self.store.put(*each), drawings.items())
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
        """Give every shape those features of this model that it lacks, but for those that its entry is waiting for."""
        records = {(record.shapes, record.entry.waiting): record for record in self.catalog.records()}.values()
        plans = [partial(self._stored_draft, record) for record in records]
        done = 0
        for batch in self.preparer.prepare(plans):
            self.catalog.for_each(self._put_bytes, [outcome for outcome in batch if isinstance(outcome, Draft)])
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
                features = None if KIND in record.entry.waiting else self._stored_features(record, KIND)
                if features and (words := suggested_words(self.model.config, features)) != record.entry.words:
                    changed[record.slot] = record.with_entry(words=words)
            if changed:
                self.catalog.write(changed)
                self.keep_log_short()

    def _stored_draft(self, record: Record) -> Draft | Record:
        due = tuple(name for name in self.channels if record.seen_by(name) and name not in record.entry.waiting)
        try:
            is_whole = all(self._stored_features(record, name) for name in due)
            return record if is_whole else a_pass(record, self.catalog, due, staging="")
        except DamagedError as error:
            self.catalog.leave_out(error)
            return record

    def _put_bytes(self, draft: Draft) -> None:
        """Those that the store lacks, or has damaged. A mesh comes before its features."""
        record, is_new, outdated = draft.record, False, {}
        for key, form in draft.forms.items():
            if (stored := self.store.get(key)) is None:
                self.store.put(key, form)
            elif not is_same_form(stored, form):
                outdated[key] = form  # or a worse reader made it. Until it is replaced too, adding it does both again.
            is_new = is_new or (form is draft.normal_form and (stored is None or key in outdated))
        for name, channel in self.channels.items():
            shape, features = record.seen_by(name), draft.features.get(channel.fingerprint)
            if shape and features and (is_new or not self._stored_features(record, name)):
                self.store.put(layout.features_key(channel.fingerprint, shape), features)
        for key, form in outdated.items():
            self.store.put(key, form)
        if draft.file:
            self.catalog.put_original(record, draft.file)

    def _stored_features(self, record: Record, channel: str) -> Features | None:
        if not (shape := record.seen_by(channel)):
            return None
        return Features.if_whole(self.store.get(layout.features_key(self.channels[channel].fingerprint, shape)))


def runs_of_distinct(items: Iterable[T], key: Callable[[T], object]) -> Iterator[list[T]]:
    run: dict[object, T] = {}
    for item in items:
        if (its := key(item)) in run:
            yield list(run.values())
            run = {}
        run[its] = item
    if run:
        yield list(run.values())
