"""Which files lose something to the step that leaves out extras, or are straightened: `make results/extras`."""

import sys
import time
from pathlib import Path

from sketchshape.geometry.files import read_mesh_file
from sketchshape.geometry.loading import load_mesh
from sketchshape.sync.sources import find_meshes

if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        paths, start = find_meshes([folder]), time.process_time()
        for path in paths:
            loaded = load_mesh(read_mesh_file(path))
            if changes := [*loaded.left_out, *["straightened"] * bool(loaded.straightened)]:
                print(f"{path.relative_to(folder)}: {', '.join(changes)}")
        print(f"{folder}: {len(paths):,} files, read in {time.process_time() - start:.1f} s of a core", flush=True)
