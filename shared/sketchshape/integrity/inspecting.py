"""Reading every entry and all that it needs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sketchshape.api.errors import DamagedError
from sketchshape.api.records import Record
from sketchshape.api.results import Problem, Progress
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.verifying import needed_keys, read_contents


@dataclass(frozen=True)
class DamagedSlot:
    """A slot with something wrong."""

    slot: str
    record: Record | None  # None if that is what is wrong
    faults: dict[str, Problem]  # by key
    marked: list[str] = field(default_factory=list)  # the digests that it is marked to hold


class Inspector:
    """For one look at a library that nobody changes meanwhile. What entries share is read once."""

    def __init__(self, catalog: Catalog, generation: str | None) -> None:
        self.catalog, self.generation = catalog, generation
        self._read: dict[tuple[str, ...], dict[str, Problem]] = {}
        self.marked: dict[str, list[str]] = defaultdict(list)
        for key in catalog.keys("holders/"):
            digest, _, slot = key.removeprefix("holders/").partition("/")
            self.marked[slot].append(digest)

    def all_slots(self) -> list[str]:
        """A holder's mark tells of an entry that has gone missing."""
        return sorted({*self.catalog.all_slots(), *self.marked})

    def damaged(self, slots: Iterable[str], progress: Progress | None = None) -> list[DamagedSlot]:
        found, slots = [], list(slots)
        for done, slot in enumerate(self.catalog.each(self._inspect, slots, large=True), start=1):
            found += [slot] if slot.faults else []
            if progress:
                progress(done, len(slots))
        return found

    def _inspect(self, slot: str) -> DamagedSlot:
        marked = self.marked.get(slot, [])
        try:
            record = self.catalog.read_record(slot)
        except DamagedError:
            return DamagedSlot(slot, None, {layout.entry_key(slot): "corrupt"}, marked)
        if record is None:
            return DamagedSlot(slot, None, {layout.entry_key(slot): "missing"} if marked else {}, marked)
        if not record.digests:
            return DamagedSlot(slot, record, {})
        generation = self.generation if layout.is_live(slot) else None  # it gets its features when it comes back
        if (keys := tuple(needed_keys(self.catalog, record, generation))) not in self._read:
            self._read[keys] = read_contents(self.catalog, record, generation).faults
        unmarked = [layout.holder_key(digest, slot) for digest in record.digests.difference(marked)]
        return DamagedSlot(slot, record, self._read[keys] | dict.fromkeys(unmarked, "missing"), marked)
