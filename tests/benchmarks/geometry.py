"""How well duplicates and parts in plates are found among real parts: `make results/geometry`.

Neither depends on the model, so the libraries have the tiny one.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import fast_simplification
import numpy as np
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

import sketchshape
from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import parse_mesh
from sketchshape.sync.sources import find_meshes
from tests.samples import TINY_MODEL

COPIES, PLATES = 100, 50
KINDS = ("turned", "mirrored", "rescaled", "decimated", "saved")
DECIMATED_FROM = 1000  # triangles. Half of a box is no copy of it.


def read(path):
    mesh = parse_mesh(read_mesh_file(path))
    return trimesh.Trimesh(mesh.vertices, mesh.faces)


def turned(mesh, random):
    return trimesh.Trimesh(mesh.vertices @ Rotation.random(rng=random).as_matrix(), mesh.faces, process=False)


def plant_copies(parts, folder, random):
    """Each copy's path → its kind and its original's path. All but the saved ones are turned as well."""
    planted, unused = {}, list(random.permutation(len(parts)))
    for number in range(COPIES):
        kind = KINDS[number % len(KINDS)]
        while len((mesh := read(path := parts[unused.pop()])).faces) < DECIMATED_FROM and kind == "decimated":
            pass
        if kind == "decimated":
            mesh = trimesh.Trimesh(*fast_simplification.simplify(mesh.vertices, mesh.faces, 0.5))
        mesh.apply_scale({"mirrored": (-1, 1, 1), "rescaled": 10 ** random.uniform(-2, 2)}.get(kind, 1))
        suffix = random.choice(["obj", "ply", "off", "glb"]) if kind == "saved" else "stl"
        (mesh if kind == "saved" else turned(mesh, random)).export(copy := folder / f"{number}.{suffix}")
        planted[copy] = kind, path
    return planted


def lay_out_plates(parts, folder, random):
    """Each part's path → its plates' paths. A plate has 3 to 8 parts of any sizes, turned anyhow, some twice."""
    holders = {}
    for number in range(PLATES):
        pieces, end = [], 0
        for place in random.choice(len(parts), random.integers(3, 9), replace=False):
            holders.setdefault(parts[place], set()).add(str(folder / f"{number}.stl"))
            for _ in range(random.integers(1, 3)):
                mesh = turned(read(parts[place]), random)
                pieces.append(mesh.apply_translation((end, 0, 0) - mesh.bounds[0]))
                end += mesh.extents[0] + 2
        trimesh.util.concatenate(pieces).export(folder / f"{number}.stl")
    return holders


def groups_by_source(library):
    return [{Path(library.get(entry_id).source) for entry_id in group.ids} for group in library.duplicates()]


def draw_groups(library, groups, path):
    ids = {Path(entry.source): entry.id for entry in library.list()}
    sheet = Image.new("L", (200 * len(groups), 200 * max(map(len, groups))), 255)
    for column, group in enumerate(groups):
        for row, source in enumerate(sorted(group)):
            sheet.paste(library.view(ids[source], size=200), (200 * column, 200 * row))
    sheet.save(path)


def main(options, scratch):
    root, random = options.parts.resolve(), np.random.default_rng(options.seed)
    parts, library = find_meshes([root / "stl"]), sketchshape.open(scratch / "library", model=TINY_MODEL)
    library.add(root / "stl", up="z")

    def with_added(folder):
        results = library.add(folder, up="z", tags=[folder.name])
        assert {result.status for result in results} == {"added"}, [result for result in results if result.error]
        return [result.id for result in results]

    ids, groups = with_added(root / "step"), groups_by_source(library)
    stems = [Counter(path.relative_to(root).with_suffix("").parts[1:] for path in group) for group in groups]
    print(f"STEP files with their STL twin: {sum(n > 1 for each in stems for n in each.values())} of {len(ids)}")
    library.remove(ids)

    (scratch / "copies").mkdir()
    planted = plant_copies(parts, scratch / "copies", random)
    ids, groups = with_added(scratch / "copies"), groups_by_source(library)
    found = Counter(kind for copy, (kind, path) in planted.items() if any({copy, path} <= group for group in groups))
    print(f"Planted copies found: {found.total()} of {COPIES}; of {COPIES // len(KINDS)} each, {dict(found)}")
    others = [originals for group in groups if len(originals := {planted.get(p, (0, p))[1] for p in group}) > 1]
    for group in others:
        print("  Also grouped:", " = ".join(sorted(path.name for path in group)))
    if others and options.sheet:
        draw_groups(library, others, options.sheet)
    library.remove(ids)

    (scratch / "plates").mkdir()
    holders = lay_out_plates(parts, scratch / "plates", random)
    with_added(scratch / "plates")
    for among, tags in {"the plates": ["plates"], "the plates and all parts": []}.items():
        firsts = {path: library.search(containing=path, tags=tags, top_k=1) for path in holders}
        misses = {path: hits for path, hits in firsts.items() if not hits or hits[0].source not in holders[path]}
        print(
            f"Among {among}, first is a plate that the part was put on: {len(holders) - len(misses)} of {len(holders)}"
        )
        for path, hits in misses.items():
            print(f"  {path.name}: {hits[0].name if hits else 'nothing'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", type=Path, help="a folder with stl/ and step/")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sheet", type=Path, help="a picture of the groups that were not planted")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder).resolve())
