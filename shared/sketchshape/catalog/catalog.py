"""A library's entries, and the bytes that they share, in an object store."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from sketchshape.api.errors import DamagedError, NotFoundError
from sketchshape.api.files import MeshFile
from sketchshape.api.options import KIND, LOOK
from sketchshape.api.records import Record, hashed
from sketchshape.api.shapes import Shape, possible_shapes, shape_called
from sketchshape.catalog import history, layout
from sketchshape.catalog.changelog import STRAYS, UNREADABLE, ChangeLog, Intent, LoggedChange, LogPosition
from sketchshape.catalog.features import Features
from sketchshape.catalog.migrations import FORMAT
from sketchshape.store.interface import Store

A = TypeVar("A")
B = TypeVar("B")
REPAIR = "run sketchshape check --repair"
LARGE_AT_ONCE = 4  # entries whose files are in memory together

_SHELVES = "entries/", *layout.SHELVES.values()

log = logging.getLogger(__name__)


class Catalog:
    """Reads and changes a library as entries, where its store sees only keys.

    It keeps each change whole through a crash, logs it for the index, and drops bytes with the last entry that needs
    them. Any number of readers may work beside one writer. Keeping to one writer is the caller's job.
    """

    def __init__(
        self,
        store: Store,
        place: object,
        at_once: int = 1,
        listing_stamp: Callable[[], int | None] = lambda: None,
        advice: str = REPAIR,
    ) -> None:
        """`place` names the library in messages, and `advice` says what to do about damage.

        `at_once` is how many calls a slow store is given together. `listing_stamp` is the log's.
        """
        self.store, self.place, self.at_once, self.advice = store, place, at_once, advice
        self.log, self._told = ChangeLog(store, listing_stamp), set[str]()
        self._channels: dict[str, dict[str, str]] = {}  # by generation

    def each(self, work: Callable[[A], B], items: Iterable[A], large: bool = False) -> Iterator[B]:
        """`map`, for work that waits for the store."""
        if (at_once := min(self.at_once, LARGE_AT_ONCE) if large else self.at_once) == 1:
            yield from map(work, items)
            return
        with ThreadPoolExecutor(at_once) as pool:
            begun = deque[Future[B]]()
            for item in items:
                begun.append(pool.submit(work, item))
                if len(begun) >= 2 * at_once:
                    yield begun.popleft().result()
            yield from (future.result() for future in begun)

    def for_each(self, work: Callable[[A], object], items: Iterable[A]) -> None:
        deque(self.each(work, items), maxlen=0)

    def keys(self, prefix: str) -> Iterator[str]:
        return filter(layout.is_ours, self.store.keys(prefix))

    def damage(self, what: str) -> DamagedError:
        return DamagedError(f"{what} in {self.place} is missing or damaged; {self.advice}")

    def leave_out(self, error: DamagedError) -> None:
        """Say once why an entry is passed over."""
        if str(error) not in self._told:
            self._told.add(str(error))
            log.warning("An entry is left out: %s", error)

    def generation(self) -> str | None:
        """The fingerprint of the live model, or None if nothing was ever stored."""
        return manifest.generation if (manifest := self.manifest()) else None

    def manifest(self) -> layout.Manifest | None:
        if (data := self.store.get(layout.MANIFEST)) is None and not self.store.has(layout.HEAD):
            return None
        # Read again, as the library may have been made between those two calls.
        if manifest := layout.decode_manifest(data or self.store.get(layout.MANIFEST) or b"", self.place):
            return manifest
        raise self.damage(layout.MANIFEST)

    def needs_upgrade(self) -> bool:
        manifest = self.manifest()
        is_older = manifest and (manifest.format < FORMAT or not self.listed_channels(manifest.generation))
        return is_older or self.store.has(layout.UPGRADING)

    def listed_channels(self, generation: str) -> dict[str, str] | None:
        return layout.decode_channels(self.store.get(layout.model_key(generation, layout.CHANNELS)))

    def channels(self, generation: str) -> dict[str, str]:
        """The fingerprint under which each channel's features lie. Until an upgrade, one file has kind's and look's."""
        if generation not in self._channels and (listed := self.listed_channels(generation)):
            self._channels[generation] = listed
        return self._channels.get(generation) or dict.fromkeys([KIND, LOOK], generation)

    def begin_upgrade(self) -> None:
        """From here on an earlier release refuses the library by its format, rather than take entries for damaged."""
        self.store.put(layout.UPGRADING, b"")
        self.store.put(layout.MANIFEST, layout.encode_manifest(str(self.generation())))

    def finish_upgrade(self) -> None:
        self.store.delete(layout.UPGRADING)

    def put_model(self, generation: str, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():
            self.store.put(layout.model_key(generation, name), data)

    def switch(self, generation: str) -> None:
        """Make a generation live, and drop all others, but for the features of the channels that they share."""
        self.store.put(layout.MANIFEST, layout.encode_manifest(generation))
        kept = set(self.channels(generation).values())
        for other in self.generations() - {generation}:
            unused = {other, *self.channels(other).values()} - kept
            for prefix in (*(f"features/{each}/" for each in unused), f"models/{other}/"):
                self.for_each(self.store.delete, list(self.keys(prefix)))

    def generations(self) -> set[str]:
        return {key.split("/")[1] for key in self.keys("models/")}

    def slots(self, shelf: str = "entries/") -> list[str]:
        return list(map(_slot_of, self.keys(shelf)))

    def all_slots(self) -> list[str]:
        return [slot for shelf in _SHELVES for slot in self.slots(shelf)]

    def versions(self) -> dict[str, str]:
        """For each slot on any shelf, a text that changes whenever its record does."""
        found = (each for shelf in _SHELVES for each in self.store.versions(shelf))
        return {_slot_of(key): text for key, text in found if layout.is_ours(key)}

    def read_record(self, slot: str) -> Record | None:
        if (data := self.store.get(key := layout.entry_key(slot))) is None:
            return None
        try:
            if slot.endswith((record := layout.decode_record(data, slot)).slot):
                return record
        except UNREADABLE:
            pass
        raise self.damage(key)

    def record(self, slot: str) -> Record | None:
        """A damaged one counts as absent, so that it stops no work on the others."""
        try:
            return self.read_record(slot)
        except DamagedError as error:
            self.leave_out(error)
            return None

    def records(self) -> Iterator[Record]:
        return filter(None, self.each(self.record, self.slots()))

    def find(self, entry_id: str, or_trash: bool = False) -> Record:
        """With `or_trash`, it may be a key in the trash."""
        slot = entry_id if or_trash and layout.is_trash_key(entry_id) else hashed(entry_id)
        if (record := self.read_record(slot)) is None:
            raise NotFoundError(f"no entry has the id {entry_id!r}; list the library to see its ids")
        return record

    def holders(self, digest: str) -> Iterator[Record]:
        """The entries of that content, each read only when it is asked for."""
        records = (self.record(slot) for slot in self.holder_slots(digest) if layout.is_live(slot))
        return (record for record in records if record and record.entry.digest == digest)

    def holder_slots(self, digest: str) -> Iterator[str]:
        return (key.rpartition("/")[2] for key in self.keys(f"holders/{digest}/"))

    def feature_keys(self, generation: str, record: Record) -> dict[str, str]:
        """By channel, of those that have seen the entry."""
        channels = {name: its for name, its in self.channels(generation).items() if name not in record.entry.waiting}
        return {name: layout.features_key(its, s) for name, its in channels.items() if (s := record.seen_by(name))}

    def features(self, generation: str, record: Record) -> dict[str, Features]:
        found, keys = {}, self.feature_keys(generation, record)
        for channel, key in keys.items():
            if features := Features.if_whole(self.store.get(key), channel):
                found[channel] = features
            elif self.feature_keys(generation, record) != keys:  # an upgrade has just moved them
                return self.features(generation, record)
            else:
                raise self.damage(key)
        return found

    def normal_form(self, shape: Shape) -> bytes:
        if layout.is_normal_form(data := self.store.get(key := layout.normal_form_key(shape))):
            return data
        raise self.damage(key)

    def painted_form(self, record: Record) -> bytes | None:
        return self.normal_form(record.painted) if record.painted else None

    def original(self, record: Record) -> MeshFile:
        """The stored copy of an entry's files."""
        parts = map(self.require, layout.original_keys(record))
        data, side_files = next(parts), {name: next(parts) for name in record.files[1:]}
        file = MeshFile(record.files[0], data, side_files, dict(zip(record.present_attachments, parts, strict=True)))
        if not record.describes(file):
            raise self.damage(f"the copy of {record.entry.name}")
        return file

    def require(self, key: str) -> bytes:
        if (data := self.store.get(key)) is None:
            raise self.damage(key)
        return data

    def put_original(self, record: Record, file: MeshFile) -> None:
        """As much of it as the record needs."""
        parts = [file.data, *(data for _, data in sorted(file.side_files.items()))]
        objects = {layout.original_key(file.digest, part): data for part, data in enumerate(parts)}
        for name, attachment in file.attachments.items():
            if attachment is not None:
                objects[layout.original_key(file.attachment_digests[name], 0)] = attachment
        for key in layout.original_keys(record):
            if key in objects and self.store.get(key) != objects[key]:
                self.store.put(key, objects[key])

    @contextmanager
    def writing(self, records: Mapping[str, Record | None], by: Mapping[str, str] | None = None) -> Iterator[None]:
        """Give each slot its record, or empty it, after the body has stored the bytes that they need.

        If the body fails or the process dies, each entry is whole, old or new, and no bytes are left over. `by`
        says, by entry's slot, who sent the command.
        """
        self.recover()
        # What each slot holds and what it is to hold. However the change ends, one of the two is given up.
        before = self._as_they_are(records)
        versions = {slot: list(filter(None, [old, records[slot]])) for slot, old in before.items()}
        digests = {
            slot: sorted({digest for each in both for digest in each.digests}) for slot, both in versions.items()
        }
        events = {slot: (_state(before[slot]), its) for slot, its in history.events_of(before, records, by or {})}
        change = self.log.begin(digests, Intent(history.new_key(), events))
        # What is displaced is in the trash before its entry changes, and what comes back leaves it only afterwards.
        turns = {slot: 1 if layout.is_live(slot) else 0 if record else 2 for slot, record in records.items()}
        now = None
        try:
            yield
            for turn in range(3):
                self.for_each(
                    lambda slot: self._put_record(slot, records[slot], not before[slot]),
                    [s for s in turns if turns[s] == turn],
                )
            now = records
        finally:
            now = now or self._as_they_are(records)
            self._finish(change, now, _given_up(versions, now))

    def write(self, records: Mapping[str, Record | None]) -> None:
        """As `writing`, for records whose bytes are already stored."""
        with self.writing(records):
            pass

    def let_go(self, slots: dict[str, list[str]]) -> None:
        """Drop whatever of these digests each slot is still marked to hold, and does not."""
        self.recover()
        self._settle(self.log.begin(slots))

    def needs_recovery(self) -> bool:
        return self.log.unfinished() is not None or self.log.has_lost_its_head() or self.log.has_strays()

    def recover(self) -> None:
        """Finish the change in which an earlier writer died, and log what has happened behind the log's back."""
        if self.log.has_lost_its_head():
            log.warning("The log of %s is damaged, or older than its entries, and is begun anew", self.place)
            self.log.begin_anew()
            return
        change = self.log.unfinished()
        slots = dict(change.slots) if change else {}
        if self.log.has_strays():
            slots[STRAYS] = []
        if change or slots:
            # With a new token, as a restore may have undone it in part.
            self._settle(self.log.begin(slots, change.intent if change else None))

    def changed_slots(
        self, since: LogPosition, until: LogPosition, known: Callable[[], Iterable[str]]
    ) -> set[str] | None:
        """Those that a follower, which has the `known` ones, must read again. None if the log does not say."""
        touched = set() if since == until else self.log.touched(since, until)
        if touched and STRAYS in touched:
            return (touched - {STRAYS}) | set(self.all_slots()).symmetric_difference(known())
        return touched

    def _as_they_are(self, slots: Iterable[str]) -> dict[str, Record | None]:
        return dict(self.each(lambda slot: (slot, self.record(slot)), slots))

    def _put_record(self, slot: str, record: Record | None, is_new: bool) -> None:
        if record is None:
            return self.store.delete(layout.entry_key(slot))
        for key in (layout.holder_key(digest, slot) for digest in sorted(record.digests)):
            if is_new or not self.store.has(key):
                self.store.put(key, b"")
        return self.store.put(layout.entry_key(slot), layout.encode_record(record))

    def _settle(self, change: LoggedChange) -> None:
        self._finish(change, self._as_they_are(change.slots), set().union(*change.slots.values()))

    def _finish(self, change: LoggedChange, now: Mapping[str, Record | None], maybe_unused: Iterable[str]) -> None:
        def release(slot: str) -> None:
            if (record := now[slot]) or not self.store.has(layout.entry_key(slot)):  # a damaged entry keeps all
                for digest in set(change.slots[slot]) - (record.digests if record else set()):
                    self.store.delete(layout.holder_key(digest, slot))

        self.for_each(release, change.slots)
        self.for_each(self._drop_unused, maybe_unused)
        happened = [event for slot, (was, event) in change.intent.events.items() if _state(now.get(slot)) != was]
        history.write_events(self.store, happened, change.intent.key)
        self.log.finish(change)

    def _drop_unused(self, digest: str) -> None:
        originals = set(self.keys(f"originals/{digest}/"))
        names = (key.removeprefix("meshes/").removesuffix(".safetensors") for key in self.keys(f"meshes/{digest}/"))
        possible = [*possible_shapes(digest), *map(shape_called, names)]
        shapes = {layout.normal_form_key(shape): shape for shape in possible}
        unused = originals | set(filter(self.store.has, [*shapes, layout.drawing_key(digest)]))
        for slot in self.holder_slots(digest):
            try:
                unused -= _needs(record) if (record := self.read_record(slot)) else set()
            except DamagedError:  # nobody knows what it needs
                return
            if not unused:  # which the first of many copies usually shows
                return
        for key in unused:
            if key in shapes:  # a normal form is stored before its features, and dropped after them
                for fingerprint in {its for each in self.generations() for its in self.channels(each).values()}:
                    self.store.delete(layout.features_key(fingerprint, shapes[key]))
            self.store.delete(key)


def _slot_of(key: str) -> str:
    return key.partition("/")[2].removesuffix(".json")


def _state(record: Record | None) -> str:
    return hashed(layout.encode_record(record).decode()) if record else ""


def _given_up(versions: Mapping[str, Iterable[Record]], now: Mapping[str, Record | None]) -> set[str]:
    """The digests of which a slot, as it is now, needs less than one of its versions does."""
    digests = set()
    for slot, records in versions.items():
        needed = _needs(present) if (present := now[slot]) else set()
        digests |= {digest for record in records if not _needs(record) <= needed for digest in record.digests}
    return digests


def _needs(record: Record) -> set[str]:
    """The keys of an entry's normal forms, original files and drawings."""
    keys = {*map(layout.normal_form_key, record.shapes), *layout.original_keys(record), *layout.drawing_keys(record)}
    return keys if record.digests else set()
