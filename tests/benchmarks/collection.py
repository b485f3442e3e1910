"""What duplicates, a move and the filters cost as a collection grows: `make bench-collection`.

The files are real parts, stretched at random. One in ten is a turned copy of an earlier one, and one in twenty a plate
of five. They are really read, and their features are perturbed ones of the example models.
"""

import argparse
import math
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

import sketchshape
from sketchshape.catalog import layout
from sketchshape.geometry.files import read_mesh_file
from sketchshape.sync.incoming import AddRequest
from sketchshape.sync.sources import find_meshes, stamp
from sketchshape.writer.drafts import Draft, read_file
from tests.benchmarks.crowd import Crowd
from tests.benchmarks.geometry import read, turned
from tests.benchmarks.index import medians, milliseconds
from tests.samples import MODELS, SKETCHES

SIZES, MOST_TRIANGLES = (1000, 10_000), 1500


def write_files(parts, folder, count):
    random, made = np.random.default_rng(0), []
    for number in range(count):
        if number % 20 == 19:
            five = (made[n] for n in random.integers(len(made), size=5))
            mesh = trimesh.util.concatenate([m.copy().apply_translation(random.uniform(0, 5000, 3)) for m in five])
        elif number % 10 == 5:
            mesh = turned(made[random.integers(len(made))], random)
        else:
            made.append(mesh := parts[random.integers(len(parts))].copy().apply_scale(2 ** random.uniform(-1, 1, 3)))
        (path := folder / f"shelf {number % 10}/part {number}.stl").parent.mkdir(parents=True, exist_ok=True)
        mesh.export(path)
        yield path


def fill(library, paths):
    """Straight into the store, without syncing it, as embedding them would take hours."""
    catalog, request = library.engine.catalog, AddRequest(up="z", link=True)
    members = (features for batch in Crowd(catalog).grow(math.inf) for _, features in batch)
    for number, path in enumerate(paths):
        file, name = read_mesh_file(path), f"{path.parent.name}/{path.name}"
        record = request.record(str(number), name, file, None).with_entry(source=str(path), up="z")
        record = (
            draft := read_file(Draft(replace(record, stamps=(stamp(path),), source_digest=file.digest), file), False)
        ).record
        features = next(members)
        for key, data in {
            layout.entry_key(record.slot): layout.encode_record(record),
            layout.holder_key(file.digest, record.slot): b"",
            layout.normal_form_key(record.shape): draft.normal_form,
            **{
                key: features[name].encode() for name, key in catalog.feature_keys(catalog.generation(), record).items()
            },
        }.items():
            (catalog.store.root / key).parent.mkdir(exist_ok=True)
            (catalog.store.root / key).write_bytes(data)
    library.engine.live().index.drop()
    library.engine.database.drop()


def libraries(meshes, scratch):
    """One of each size, with the folder of its files."""
    parts = [mesh for mesh in map(read, find_meshes([meshes])) if len(mesh.faces) <= MOST_TRIANGLES]
    with sketchshape.open(scratch / "examples") as examples:
        examples.add(sorted(MODELS.iterdir())[::4])
        examples.export(scratch / "examples.zip")
    for count in SIZES:
        library = sketchshape.open(scratch / f"library{count}")
        library.import_(scratch / "examples.zip")
        fill(library, write_files(parts, folder := scratch / f"files{count}", count))
        yield library, folder


def measure(library, folder, count):
    """Seconds for duplicates, and for a sync after a move."""
    search = partial(library.search, SKETCHES / "chair.png")
    held = next(entry.id for entry in library.list(name="shelf 0") if library.search(containing=entry.id))
    works = {
        "a plain search": search,
        "--name, leaving one": partial(search, name="part 500"),
        "--name, leaving a tenth": partial(search, name="shelf 3"),
        "--name, leaving all": partial(search, name="part"),
        "--size, leaving about half": partial(search, size=(None, 50)),
        "--containing an entry": partial(library.search, containing=held),
        "--containing a file": partial(library.search, containing=Path(library.get(held).source)),
        "--distinct": partial(search, distinct=True),
        "list --name, leaving a tenth": partial(library.list, name="shelf 3"),
    }
    search()
    print(f"{count:,} entries")
    for what, time in zip(works, times := medians(works.values()), strict=True):
        print(f"  {what:<32}{time:9.1f} ms {time / times[0]:6.2f}×")
    first, again = (milliseconds(library.duplicates) / 1000 for _ in range(2))
    print(f"  duplicates: {len(library.duplicates()):,} groups in {first:.1f} s, and again in {again:.1f} s")
    results = []
    moved = folder.rename(folder.with_name(f"moved{count}"))
    # The index catches up during a long sync, and only at the next search after a short one.
    move = milliseconds(lambda: (results.extend(library.add(moved, link=True)), search())) / 1000
    assert [result.status for result in results] == ["moved"] * count
    print(f"  a sync after a move of the root, and a search: {move:.1f} s", flush=True)
    return first, move


def main(meshes, scratch):
    seconds = [measure(*made, count) for made, count in zip(libraries(meshes, scratch), SIZES, strict=True)]
    duplicates, move = np.divide(*seconds[::-1])
    allowed = np.divide(*[count * math.log(count) for count in SIZES[::-1]])
    print(f"Growth: duplicates {duplicates:.1f}×, a move {move:.1f}×; n log n is {allowed:.1f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", type=Path)
    with tempfile.TemporaryDirectory() as place:
        main(parser.parse_args().meshes, Path(place).resolve())
