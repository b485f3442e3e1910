"""Words that name a colour, and versions that differ only in paint: `make results/colour`."""

import argparse
import csv
from pathlib import Path

import numpy as np

from sketchshape import Runtime
from sketchshape.models.folder import find_model
from sketchshape_training.data.folders import find_shapes
from sketchshape_training.evaluation.gallery import open_gallery

CAMERAS = [(azimuth, elevation) for azimuth in (20, 110, 200, 290) for elevation in (35, -35)]


def main(folder):
    with open_gallery(find_shapes(folder), find_model("default"), Runtime(), "auto") as gallery:
        library, ranks = gallery.library, []
        for row in csv.DictReader((folder / "wanted.csv").read_text().splitlines()):
            hits = library.search(text=row["text"], top_k=library.count())
            ranks.append(next(n for n, hit in enumerate(hits, 1) if Path(hit.source).name in row["files"].split("|")))
            print(f"{row['text']:<32}{ranks[-1]:>4}  {hits[0].name}{', good' * bool(hits[0].good)}")
        print(f"Of {len(ranks)}, {ranks.count(1)} right first, {sum(rank <= 5 for rank in ranks)} among five")

        def pictures(entry_id):
            return np.array([library.view(entry_id, *camera, size=64, style="painted") for camera in CAMERAS], int)

        groups = library.duplicates()
        for group in (group for group in groups if group.kind != "variant"):
            gap = max(np.abs(pictures(each) - pictures(group.ids[0])).mean() for each in group.ids[1:])
            print(f"Copies, whose pictures as they lie differ by {gap:.1f} levels: {', '.join(group.names)}")
        painted = sum("paint" in each for group in groups for each in group.differences)
        families = len({entry.family or entry.id for entry in library.list()})
        print(f"{painted} variants differ in paint. The {library.count()} entries are {families} cards.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of models, with a wanted.csv whose columns are text and files")
    main(parser.parse_args().folder)
