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
KINDS = {  # and what each should be found as. A mirror image is a copy if the part has a mirror plane.
    "turned": ["copy"],
    "mirrored": ["variant", "copy"],
    "rescaled": ["variant"],
    "decimated": ["copy"],
    "saved": ["copy"],
}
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
        kind = list(KINDS)[number % len(KINDS)]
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
    """The sets of copies, and each group of variants as its entries' differences from the first."""
    sources, groups = {entry.id: Path(entry.source) for entry in library.list()}, library.duplicates()
    copies = [{sources[each] for each in group.ids} for group in groups if group.kind != "variant"]
    variants = [group for group in groups if group.kind == "variant"]
    return copies, [dict(zip(map(sources.get, group.ids), group.differences, strict=True)) for group in variants]


def relation(first, second, copies, variants):
    own, other = (next((group for group in copies if path in group), {path}) for path in (first, second))
    if own == other:
        return "copy"
    return "variant" if any(own & group.keys() and other & group.keys() for group in variants) else "not found"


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

    sizes = {Path(entry.source): entry.size for entry in library.list()}
    copies, variants = groups_by_source(library)
    print(f"Among the {len(parts)} parts, groups of copies: {len(copies)}; of variants: {len(variants)}")
    for group in copies:
        print("  Copies:", " = ".join(f"{path.name} {sizes[path]}" for path in sorted(group)))
    for group in variants:
        print("  Variants:", "; ".join(f"{path.name} ({how or 'first'})" for path, how in group.items()))
    if copies and options.sheet:
        draw_groups(library, copies, options.sheet)

    def stem(path):
        return path.relative_to(root).with_suffix("").parts[1:]

    ids, groups, twins = with_added(root / "step"), groups_by_source(library), {stem(path): path for path in parts}
    found = {path: relation(path, twins[stem(path)], *groups) for path in find_meshes([root / "step"])}
    print(f"STEP files that are copies of their STL twin: {list(found.values()).count('copy')} of {len(ids)}")
    for path in (path for path in found if found[path] != "copy"):
        print(f"  {path.name}: {found[path]}")
    library.remove(ids)

    (scratch / "copies").mkdir()
    planted = plant_copies(parts, scratch / "copies", random)
    ids, groups = with_added(scratch / "copies"), groups_by_source(library)
    found = [(kind, relation(copy, path, *groups), path) for copy, (kind, path) in planted.items()]
    print(f"Planted ones that are found as they should be: {sum(as_ in KINDS[k] for k, as_, _ in found)} of {COPIES}")
    for kind, wanted in KINDS.items():
        print(f"  {kind}: {dict(Counter(as_ for each, as_, _ in found if each == kind))}")
        for _, as_, path in (each for each in found if each[0] == kind and each[1] not in wanted):
            print(f"    {path.name}: {as_}")
    originals = ({planted.get(path, (0, path))[1] for path in group} for group in groups[0])
    print(f"  Other groups of copies: {sum(len(group) > 1 and group not in copies for group in originals)}")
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
    parser.add_argument("--sheet", type=Path, help="a picture of the groups of copies among the parts")
    with tempfile.TemporaryDirectory() as folder:
        main(parser.parse_args(), Path(folder).resolve())
