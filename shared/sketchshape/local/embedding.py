"""The later passes of an embedded library's `add`, for a caller who waits or in the background."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

from sketchshape.api.commands import Outcome
from sketchshape.api.filters import Lookup
from sketchshape.api.options import LOOK
from sketchshape.api.records import Record, hashed
from sketchshape.local.engine import Engine
from sketchshape.writer.passes import next_pass

log = logging.getLogger(__name__)


class Embedding:
    """Takes entries through their passes. It is the writer only while it commits a batch, so others can be too."""

    def __init__(self, engine: Engine, as_writer: Callable[[], AbstractContextManager[None]]) -> None:
        self.engine, self.as_writer = engine, as_writer
        self.failures: dict[str, Exception] = {}  # in the background, by slot
        self._turn, self._is_wanted, self._is_running = threading.Lock(), False, False

    def waiting_ids(self) -> list[str]:
        channels = tuple(self.engine.database.labelled("waiting"))
        return (
            [record.entry.id for record in self.engine.database.records(Lookup(waiting=channels))] if channels else []
        )

    def follow(self, ids: Sequence[str], on_step: Callable[[], None] = lambda: None) -> Iterator[tuple[str, Outcome]]:
        """Each entry once it can be found, or why it cannot. All have their look before any has its kind."""
        left, catalog = dict.fromkeys(ids), self.engine.catalog
        while left and (live := self.engine.live()):
            unseen = self.engine.database.slots(Lookup(waiting=(LOOK,)))
            now = [each for each in left if hashed(each) in unseen] or list(left)
            writer, turns = self.engine.writer(live.pipeline.model), iter(now)
            for batch in writer.preparer.prepare(partial(next_pass, each, catalog, live.channels) for each in now):
                with self.as_writer():
                    if catalog.generation() != writer.model.fingerprint:
                        break
                    for outcome, entry_id in zip(writer.commit(batch), turns, strict=False):
                        if not (isinstance(outcome, Record) and outcome.entry.waiting):
                            del left[entry_id]
                            yield entry_id, outcome
                on_step()

    def go_on(self) -> None:
        """With whatever waits, for as long as this process lives."""
        with self._turn:
            self._is_wanted, must_start, self._is_running = True, not self._is_running, True
        if must_start:
            threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while self._take_wish():
            ids = []
            try:
                # From the end, so that it never works on the same entries as an `add` in another process.
                ids = [each for each in reversed(self.waiting_ids()) if hashed(each) not in self.failures]
                fates = self.follow(ids)
                self.failures.update((hashed(each), its) for each, its in fates if isinstance(its, Exception))
            except Exception as error:
                log.warning("Some entries are listed, but could not be embedded: %s", error)
                self.failures |= dict.fromkeys(map(hashed, ids), error)

    def _take_wish(self) -> bool:
        with self._turn:
            self._is_running, self._is_wanted = self._is_wanted, False
            return self._is_running
