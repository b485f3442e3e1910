"""Pins a release: `python -m tests.released.pin FOLDER`, run with that release's code, writes what its users stored.

What it writes is never written again. `test_released.py` opens it with every later version.
"""

import hashlib
import io
import json
import shutil
import sys
import tempfile
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import trimesh

import sketchshape
from sketchshape.models.folder import SHIPPED, find_model
from sketchshape.sketches.reading import read_sketch
from tests import mesh_files as saved
from tests.commands import run_process
from tests.samples import MODELS, SKETCHES, TINY_MODEL, copy_examples, features_of, write_wedge

PINS = sorted(Path(__file__).parent.glob("format*/pinned.json"))
GOLDEN_MESHES = ("chair_arms", "lamp_desk", "umbrella_open")
GOLDEN_SKETCHES = ("chair.png", "table.svg", "bed.ndjson")
LARGE = 100_000  # bytes
STYLES = ("lines", "shaded")
SEARCHES = [
    {"sketch": "chair.png"},
    {"sketch": "umbrella.png"},
    {"sketch": "chair.png", "match": "instance"},
    {"sketch": "lamp.png", "tags": ["indoors"]},
    {"like": "chair"},
    {"sketch": "lamp.png", "match": "best"},
    {"sketch": "chair.png", "match": "best", "name": "plate"},
]
TRAINED_SEARCHES = [{"sketch": "chair.png", "match": "instance", "mode": "refined"}]
WORD_SEARCHES = [{"text": "a desk lamp"}]


def search(library, asked):
    """A search that names no match was pinned by category."""
    return library.search(
        **{"match": "category"} | asked | ({"sketch": SKETCHES / asked["sketch"]} if "sketch" in asked else {})
    )


def digests(files):
    return {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}


def golden_arrays(model, folder):
    """What a model makes of some meshes and sketches, and how it draws a mesh."""
    with sketchshape.open(folder, model=model) as library:
        added = library.add([MODELS / f"{name}.glb" for name in GOLDEN_MESHES])
        arrays = {style: np.asarray(library.view(added[0].id, 40, 25, size=128, style=style)) for style in STYLES}
        for name, result in zip(GOLDEN_MESHES, added, strict=True):
            made = features_of(library, result.id)
            parts = {
                "semantic": made["kind"].vectors[0],
                "view_specific": made["look"].vectors,
                "surface": made["look"].notes,
            }
            arrays |= {f"{name}.{part}": x.astype(np.float16) for part, x in parts.items() if x.size}
        pictures = np.stack([read_sketch(SKETCHES / name) for name in GOLDEN_SKETCHES])
        encoded = library.engine.live().pipeline.encoder.encode(pictures)
    drawn = {"sketches.semantic": encoded.semantic, "sketches.view_specific": encoded.view_specific[:, 0]}
    return arrays | {name: array.astype(np.float16) for name, array in drawn.items()}


def fill(library, inputs):
    """An entry of each kind, with some history behind them. The library's model must take photos."""
    chair, *others = copy_examples(inputs, *GOLDEN_MESHES)
    library.add(chair, id="chair", tags=["indoors", "Möbel 椅子"], metadata={"maker": 'a "b"'})
    lamp, umbrella = library.add(others)
    library.update(lamp.id, name="my lamp", tags=["indoors"])
    library.add(shutil.copy(chair, inputs / "copy.glb"))
    for name, data in trimesh.creation.box((1, 2, 3)).scene().export(file_type="gltf").items():
        (inputs / name).write_bytes(data)
    library.add(inputs / "model.gltf")
    library.add(write_wedge(inputs / "linked.obj"), link=True, up="-z")
    library.remove(library.add(write_wedge(inputs / "removed.obj", 2))[0].id, undoable=False)
    (inputs / "project.3mf").write_bytes(saved.project([1, 2, 5]))
    library.update(library.add(inputs / "project.3mf")[1].id, tags=["second plate"])
    (inputs / "oak.mtl").write_text("newmtl oak")
    (inputs / "painted.obj").write_bytes(b"mtllib oak.mtl\n" + saved.obj())
    library.update(library.add(inputs / "painted.obj", units="in")[0].id, up="-x")
    library.remove(library.add(write_wedge(inputs / "binned.obj", 4), id="binned", tags=["t"])[0].id, undoable=True)
    library.view(umbrella.id, 10, 10).save(photo := io.BytesIO(), "JPEG")
    library.upload("photo.jpg", photo.getvalue())


def contents(library, searches):
    entries = library.list()
    return {
        "entries": list(map(asdict, entries)),
        "files": {entry.id: digests(library.files(entry.id)) for entry in entries if entry.name != "linked.obj"},
        "searches": [{"asked": asked, "hits": list(map(asdict, search(library, asked)))} for asked in searches],
    }


def pack(folder, file):
    """Without weights that are shipped, which are large. Returns their names in the library, with their digests."""
    shipped, left_out = [path.read_bytes() for path in SHIPPED.glob("*/weights.safetensors")], {}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            name = path.relative_to(folder).as_posix()
            if name.startswith("index/") and path.stat().st_size > LARGE:
                archive.writestr(name, b"")  # it is derived, and would double the size
            elif path.read_bytes() in shipped:
                left_out |= digests({name: path.read_bytes()})
            else:
                archive.write(path, name)
    return left_out


def whiten_small_model(scratch, out):
    """A model folder as a user makes one from another."""
    for kind, mesh in {"chair": "chair_arms", "lamp": "lamp_desk", "umbrella": "umbrella_open"}.items():
        copy_examples(scratch / "data" / kind, mesh)
        shutil.copy(SKETCHES / f"{kind}.png", scratch / "data" / kind)
    data = scratch / "data"
    run_process("whiten", out, "--model", TINY_MODEL, "--gallery", data, "--queries", data, check=True)


def main(out, scratch):
    out.mkdir(parents=True)
    pinned = {}
    with sketchshape.open(scratch / "library", model="bow") as library:
        fill(library, scratch / "models")
        library.reindex("untrained")
        library.export(out / "export.zip")
        pinned["export"] = contents(library, SEARCHES + WORD_SEARCHES)
        library.reindex("default")
        pinned["library"] = contents(library, SEARCHES + WORD_SEARCHES + TRAINED_SEARCHES)
    pinned["weights"] = pack(scratch / "library", out / "library.zip")
    whiten_small_model(scratch, out / "model")
    models = {folder.name: folder.name for folder in sorted(SHIPPED.iterdir())} | {"model": out / "model"}
    pinned["fingerprints"] = {name: find_model(model).fingerprint for name, model in models.items()}
    known = {each for path in PINS for each in json.loads(path.read_text())["fingerprints"].values()}
    for name, model in models.items():
        if name == "model" or pinned["fingerprints"][name] not in known:
            np.savez_compressed(out / f"golden-{name}.npz", **golden_arrays(model, scratch / f"golden-{name}"))
    (out / "pinned.json").write_text(json.dumps(pinned, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
