"""Threads and processes change one library at once, and it ends each round as a plain model of it does."""

import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from itertools import count, takewhile
from multiprocessing import get_context

import pytest

import sketchshape
from tests.samples import one_quick, write_wedge

MOST_FILES = 5
ACTS = ["label"] * 5 + ["unlabel", "rename", "add", "sync", "edit", "edit", "remove", "restore", "restore", "import"]


@cache
def reach(place):
    """A folder, or an address and a key."""
    return (
        sketchshape.connect(place[0], api_key=place[1])
        if isinstance(place, tuple)
        else sketchshape.open(place, wait=300)
    )


def call(place, method, argument, options):
    """Its answer, or None if its entry was not there."""
    try:
        return getattr(reach(place), method)(argument, **options) or True
    except sketchshape.NotFoundError:
        return None


@dataclass
class Modelled:
    name: str
    tags: set = field(default_factory=set)
    metadata: dict = field(default_factory=dict)
    versions: list = field(default_factory=list)  # its bytes, the latest last
    is_removed: bool = False


class Machine:
    """A round's acts race. They may meet on one entry, but never so that the order alone would decide a value."""

    def __init__(self, library, folder, seed):
        self.library, self.folder, self.chance, self.numbers = library, folder, random.Random(seed), count()
        self.entries, self.paths, self.exported, self.done = {}, {}, {}, set()
        for _ in range(3):
            self.new_file()
        self.synced(library.add(folder / "in", up="y"), None)

    def new_file(self, path=None):
        number = next(self.numbers)
        return write_wedge(path or self.folder / f"in/{number}.obj", 1 + number / 16)

    def synced(self, results, tag):
        for result in (result for result in results if not result.error):
            path = self.paths[result.id] = self.folder / result.path
            entry = self.entries.setdefault(result.id, Modelled(path.name))
            entry.tags |= {tag} - {None}
            entry.versions += [path.read_bytes()] * (entry.versions[-1:] != [path.read_bytes()])

    def plan(self, claims):
        """A call, and what its answer does to the model; or None if the act does not fit."""
        act = self.chance.choice(ACTS + 5 * sorted(set(ACTS) - self.done))
        entry_id, mark = self.chance.choice(list(self.entries)), f"m{next(self.numbers)}"
        removed = [each for each, its in self.entries.items() if its.is_removed]
        entry_id = removed[0] if act == "restore" and removed else entry_id
        entry = self.entries[entry_id]
        loose = sorted(entry.tags - self.exported.get(entry_id, set()))
        claim = ("remove" if act == "restore" else act, entry_id)
        if act != "label" and (
            claim in claims or (act == "import" and (removed or any(c[0] == "remove" for c in claims)))
        ):
            return None
        if act == "remove" and any(c[0] == "import" for c in claims):
            return None
        claims.add(claim)
        if act == "label" and len(entry.tags) < 20:
            options = {"add_tags": [mark], "set_metadata": {mark: "1"}}
            return (
                act,
                ("update", entry_id, options),
                lambda _: (entry.tags.add(mark), entry.metadata.update({mark: "1"})),
            )
        if act == "unlabel" and loose:
            return act, ("update", entry_id, {"remove_tags": loose[:1]}), lambda _: entry.tags.discard(loose[0])
        if act == "rename":
            return act, ("update", entry_id, {"name": mark}), lambda _: setattr(entry, "name", mark)
        if act in ("remove", "restore") and entry.is_removed == (act == "restore"):
            return act, (act, entry_id, {}), lambda _: setattr(entry, "is_removed", act == "remove")
        if act == "import" and self.exported:
            return act, ("import_", self.folder / "export.zip", {}), lambda _: None
        if act in ("edit", "sync") or (act == "add" and len(list(self.folder.glob("in/*"))) < MOST_FILES):
            if act != "sync":
                self.new_file(self.paths[entry_id] if act == "edit" else None)
            tag = mark if act == "sync" and all(len(each.tags) < 20 for each in self.entries.values()) else None
            options = {"up": "y", "tags": [tag] * bool(tag)}
            return act, ("add", self.folder / "in", options), lambda results: self.synced(results, tag)
        return None

    def round(self, place, workers):
        claims, plans = set(), []
        while len(plans) < len(workers):
            plans += filter(None, [self.plan(claims)])
        answers = [worker.submit(call, place, *asked) for worker, (_, asked, _) in zip(workers, plans, strict=True)]
        for (act, _, note), answer in zip(plans, answers, strict=True):
            if answer.result():
                note(answer.result())
                self.done.add(act)

    def export(self):
        self.library.export(self.folder / "export.zip")
        self.exported = {entry_id: set(entry.tags) for entry_id, entry in self.entries.items()}

    def check(self):
        library, trash = self.library, self.library.trash()
        found = library.list() + [entry for entry in trash if entry.trashed.reason == "removed"]
        assert sorted((e.id, e.name, set(e.tags), e.metadata, bool(e.trashed)) for e in found) == sorted(
            (entry_id, its.name, its.tags, its.metadata, its.is_removed) for entry_id, its in self.entries.items()
        )
        return found, trash

    def check_bytes(self):
        def content(entry):
            return next(iter(self.library.files(entry.trashed.key if entry.trashed else entry.id).values()))

        found, trash = self.check()
        for entry in found:
            versions = self.entries[entry.id].versions
            assert content(entry) == versions[-1]
            assert {content(each) for each in [entry, *trash] if each.id == entry.id} == set(versions)
        assert self.library.check() == []


@pytest.mark.parametrize(("seed", "rounds"), one_quick((0, 6), (1, 40), (2, 40)))
def test_no_acknowledged_label_or_byte_is_lost(library, tmp_path, seed, rounds, request):
    machine, is_embedded = Machine(library, tmp_path, seed), hasattr(library, "engine")
    place = tmp_path / "library" if is_embedded else (library._connection.address, None)
    if request.node.callspec.params["library"] == "served":
        place = (team := request.getfixturevalue("team")).address, team.key
    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(2, get_context("spawn")) as processes:
        for number in takewhile(lambda n: n < rounds or machine.done != set(ACTS), range(rounds + 30)):
            if number % 10 == 0:
                machine.export()
            machine.round(place, [threads] * 3 + [processes] * 2)
            machine.check()
    machine.check_bytes()
    assert machine.done == set(ACTS)
