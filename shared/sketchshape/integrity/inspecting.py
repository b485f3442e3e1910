"""Reading every entry and all that it needs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sketchshape.errors import DamagedError
from sketchshape.results import Problem, Progress
from sketchshape.storage import layout
from sketchshape.storage.catalog import Catalog
from sketchshape.storage.layout import Record
from sketchshape.storage.verifying import needed_keys, read_contents


@dataclass(frozen=True)
class Patient:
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
        for key in catalog.store.keys("holders/"):
            digest, _, slot = key.removeprefix("holders/").partition("/")
            if layout.is_slot(slot):
                self.marked[slot].append(digest)

    def all_slots(self) -> list[str]:
        """A holder's mark tells of an entry that has gone missing."""
        return sorted({*self.catalog.slots(), *self.catalog.trash_slots(), *self.marked})

    def patients(self, slots: Iterable[str], progress: Progress | None = None) -> list[Patient]:
        found, slots = [], list(slots)
        for done, patient in enumerate(self.catalog.each(self._inspect, slots, large=True), start=1):
            found += [patient] if patient.faults else []
            if progress:
                progress(done, len(slots))
        return found

    def _inspect(self, slot: str) -> Patient:
        marked = self.marked.get(slot, [])
        try:
            record = self.catalog.read_record(slot)
        except DamagedError:
            return Patient(slot, None, {layout.entry_key(slot): "corrupt"}, marked)
        if record is None:
            return Patient(slot, None, {layout.entry_key(slot): "missing"} if marked else {}, marked)
        generation = None if layout.is_trash(slot) else self.generation  # it gets its features when it comes back
        if (keys := tuple(needed_keys(record, generation))) not in self._read:
            self._read[keys] = read_contents(self.catalog.store, record, generation).faults
        unmarked = [layout.holder_key(digest, slot) for digest in record.digests.difference(marked)]
        return Patient(slot, record, self._read[keys] | dict.fromkeys(unmarked, "missing"), marked)
