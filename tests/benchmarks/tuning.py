"""What `train --library` gains: half of some paired sketches are a library's pairs, and the others are its queries.

Then the halves change places. The folder keeps both tuned models, for `evaluate --model`.
"""

import argparse
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np

import sketchshape
from tests.commands import COMMAND


def ranks(library, sketches):
    found = ([Path(hit.name).stem for hit in library.search(sketch, top_k=library.count())] for sketch in sketches)
    return np.array([names.index(sketch.stem) + 1 for names, sketch in zip(found, sketches, strict=True)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("meshes", "sketches", "folder"):
        parser.add_argument(name, type=Path)
    options, flags = parser.parse_known_args()
    sketches = sorted(options.sketches.glob("*.png"))
    with sketchshape.open(options.folder / "library") as library:
        ids = {Path(result.path).stem: result.id for result in library.add(options.meshes)}
    for half in (0, 1):
        own, model, queries = options.folder / "with-pairs", options.folder / f"tuned-{half}", sketches[1 - half :: 2]
        for earlier in (own, model):
            shutil.rmtree(earlier, ignore_errors=True)
        with sketchshape.open(shutil.copytree(options.folder / "library", own)) as library:
            for sketch in sketches[half::2]:
                library.add_pair(sketch, ids[sketch.stem])
            before, began = ranks(library, queries), time.monotonic()
            subprocess.run([*COMMAND, "train", model, "--library", own, *flags], check=True)
            minutes = (time.monotonic() - began) / 60
            library.reindex(model)
            after = ranks(library, queries)
        for most in (1, 5):
            print(f"half {half}: acc@{most} {np.mean(before <= most):.1%} -> {np.mean(after <= most):.1%}", end="; ")
        print(f"{minutes:.1f} minutes", flush=True)


if __name__ == "__main__":
    main()
