"""Who changed what, and when."""

import time

import pytest

import sketchshape
from sketchshape.catalog.changelog import LONGEST
from tests.commands import json_lines, run
from tests.samples import TINY_MODEL, write_wedge


@pytest.mark.served_quickly
def test_an_entrys_history_has_each_change_and_outlives_the_entry(library, tmp_path):
    start, path = time.time(), write_wedge(tmp_path / "in/a.obj")
    [added] = library.add(path, tags=["old"])
    library.add(path)
    library.update(added.id, name="b", add_tags=["new"], set_metadata={"k": "v"})
    library.add(write_wedge(path, 2))
    library.add(path.rename(tmp_path / "in/c.obj"))
    library.remove(added.id)
    assert library.history("b")[0].action == "removed"
    library.restore(added.id)
    library.remove(added.id, undoable=False)
    library.reindex()

    events = library.history(added.id)[::-1]
    assert [event.action for event in events] == [
        "added",
        "changed",
        "replaced",
        "moved",
        "removed",
        "restored",
        "dropped",
    ]
    assert (events[1].before, events[1].after) == (
        {"name": "a.obj", "tags": '["old"]'},
        {"name": "b", "tags": '["new", "old"]', "metadata.k": "v"},
    )
    assert (times := [start, *(event.time for event in events), time.time()]) == sorted(times)
    assert [event.action for event in library.history(count=2)] == ["reindexed", "dropped"]
    assert library.history(offset=2, count=3) == events[::-1][1:4]
    assert library.history("never there") == []


def test_the_history_outlives_the_log_and_the_database(tmp_path):
    (library := sketchshape.open(tmp_path / "library", model=TINY_MODEL)).add(write_wedge(tmp_path / "a.obj"), id="a")
    for number in range(LONGEST + 1):
        library.acting_for("ada").update("a", name=str(number))
    assert not library.engine.catalog.log.read(1)
    library.engine.database.drop()
    *changes, first = json_lines(run("history", "a", "--library", tmp_path / "library", "--json").stdout)
    assert (first["action"], [(line["by"], line["after"]) for line in changes[::-1]]) == (
        "added",
        [("ada", {"name": str(number)}) for number in range(LONGEST + 1)],
    )
    assert "name: 31 → 32" in run("history", "--library", tmp_path / "library", "--count", 1).stdout
