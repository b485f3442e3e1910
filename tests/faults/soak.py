"""Round after round of changes, searches and faults, beside a note of what the library must hold."""

import os
import random
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from multiprocessing import get_context

import sketchshape
from sketchshape import BusyError, LibraryError, UnavailableError
from sketchshape.store.folder import FolderStore
from tests.damage import HARMS, harm, keys_of
from tests.samples import SKETCHES, write_wedge

CHAIR = SKETCHES / "chair.png"
IDS, HARMED = 10, 3


class Soak:
    """`held` has the name and the bytes of each entry that was acknowledged. Lost bytes are None."""

    def __init__(self, library, store, folder, seed):
        self.library, self.store, self.folder, self.chance = library, store, folder, random.Random(seed)
        self.held, self.faults, self.numbers = {}, Counter(), count()
        while len(self.held) < 2 * HARMED:
            self.change()

    def plan(self, spared=()):
        """A call of the library, its id, and what that id then holds."""
        entry_id = self.chance.choice([str(each) for each in range(IDS) if str(each) not in spared])
        number, draw = next(self.numbers), self.chance.random()
        if entry_id in self.held and draw < 0.2 and len(self.held) > 2 * HARMED:
            return ("remove", entry_id, {}), entry_id, None
        if entry_id in self.held and draw < 0.5:
            return (
                ("update", entry_id, {"name": f"name {number}"}),
                entry_id,
                (f"name {number}", self.held[entry_id][1]),
            )
        path = write_wedge(self.folder / f"{number}.obj", 1 + number / 64)
        return ("add", path, {"id": entry_id, "up": "y"}), entry_id, (path.name, path.read_bytes())

    def note(self, entry_id, state):
        self.held = {each: its for each, its in (self.held | {entry_id: state}).items() if its}

    def change(self, spared=()):
        call, entry_id, state = self.plan(spared)
        results = _call(self.library, call)
        assert call[0] != "add" or not results[0].error, results
        self.note(entry_id, state)

    def change_in_a_process_that_is_killed(self):
        """At one of its writes, or else once it has said that it is done."""
        call, entry_id, state = self.plan()
        processes = get_context("forkserver")
        processes.set_forkserver_preload(
            [__name__, "sketchshape.embedded", "onnxruntime", "sketchshape.rendering.fused"]
        )
        is_done = processes.Event()
        child = processes.Process(target=_die_in, args=[self.store.root, call, self.chance.randrange(9), is_done])
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        self.faults["kill"] += 1
        assert self.library.check() == []  # which waits, if a search is finishing the change
        name = next((entry.name for entry in self.library.list() if entry.id == entry_id), None)
        if is_done.is_set() or name == (state and state[0]):
            self.note(entry_id, state)

    @contextmanager
    def searching(self):
        stop = threading.Event()

        def search():
            while not stop.wait(0.1):
                with suppress(UnavailableError, BusyError):
                    assert self.library.search(CHAIR)

        with ThreadPoolExecutor(1) as pool:
            searcher = pool.submit(search)
            try:
                yield
            finally:
                stop.set()
                searcher.result()

    def damage_and_repair(self):
        whole = sorted(entry_id for entry_id, (_, data) in self.held.items() if data)
        victims, destroyed, at_risk = self.chance.sample(whole, min(HARMED, len(whole) - 1)), {}, {}
        for entry_id in victims:
            keys, source = keys_of(self.store, entry_id), self.library.get(entry_id).source
            kinds = self.chance.sample(["original", "mesh", "features", "holder"], self.chance.choice([1, 2, 2]))
            for kind in (kinds := ["entry"] if self.chance.random() < 0.15 else kinds):
                how = "delete" if kind == "holder" else self.chance.choice(list(HARMS))
                harm(self.store, keys[kind], how)
                destroyed[keys[kind]] = HARMS[how]
                self.faults["missing object" if how == "delete" else "corrupt object"] += 1
            if "original" in kinds and self.chance.random() < 0.3:
                os.remove(source)  # noqa: PTH107
                at_risk[entry_id] = keys["original"], None if "mesh" in kinds else (self.held[entry_id][0], None)
            elif "entry" in kinds:
                at_risk[entry_id] = keys["entry"], None
        self._use_while_damaged(victims)
        assert {damage.key: damage.problem for damage in self.library.check()} == destroyed
        outcomes = {damage.key: damage.outcome for damage in self.library.check(repair=True)}
        assert outcomes.keys() == destroyed.keys() and "found" not in outcomes.values()
        for entry_id, (key, state) in at_risk.items():
            if outcomes[key] == "set aside":
                self.note(entry_id, state)

    def _use_while_damaged(self, victims):
        self.change(spared=victims)
        assert self.held.keys() - victims <= {entry.id for entry in self.library.list()}
        with suppress(LibraryError):
            self.library.export(self.folder / "backup.zip")
        with suppress(LibraryError):
            self.library.search(CHAIR, mode="refined")
        for entry_id in victims:
            with suppress(LibraryError, LookupError):
                assert list(self.library.files(entry_id).values()) == [self.held[entry_id][1]]

    def verify(self):
        names = {entry_id: name for entry_id, (name, _) in self.held.items()}
        assert (listed := {entry.id: entry.name for entry in self.library.list()}) == names, (listed, names)
        assert {hit.id: hit.name for hit in self.library.search(CHAIR, top_k=2 * IDS)} == names
        for entry_id, (_, data) in self.held.items():
            assert data is None or list(self.library.files(entry_id).values()) == [data]
        assert self.library.check() == []


def _call(library, call):
    method, argument, options = call
    return getattr(library, method)(argument, **options)


def _die_in(folder, call, writes, is_done):
    left = count(writes, -1)

    def fatal(real):
        return lambda *given: real(*given) if next(left) else signal.raise_signal(signal.SIGKILL)

    FolderStore.put, FolderStore.delete = fatal(FolderStore.put), fatal(FolderStore.delete)
    _call(sketchshape.open(folder), call)
    is_done.set()
    signal.raise_signal(signal.SIGKILL)
