"""What `evaluate` does not measure of drawings: pages in styles kept out of training, and steering.

python -m tests.benchmarks.drawings pages MESHES, or steering MESHES SKETCHES; or `make results/pages`.
"""

import io
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image

from sketchshape import Drawing, Runtime
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.models.folder import find_model
from sketchshape.sketches.normal import redraw_ink
from sketchshape.sketches.pages import CUTS, LINES, Square
from sketchshape_training.data.folders import find_shapes
from sketchshape_training.data.pages.composing import compose_drawing, copied
from sketchshape_training.data.pages.paper import bounds
from sketchshape_training.data.selection import select_sketches
from sketchshape_training.evaluation.gallery import open_gallery

FIRST_SCREEN = 8  # hits
EVERY = 3  # meshes, of which one is drawn


def true_views(page):
    """The part's own lines in each of the four largest views, as a faultless reader would give them."""
    boxes = sorted(map(bounds, page.bodies), key=lambda box: -((box[1] - box[0]) ** 2).imag)  # by area
    for low, high in boxes[:4]:
        square = Square.around((low.real, low.imag, high.real, high.imag), 1.05)
        maps, margin = (
            page.maps(square, 256),
            128 - 128 * np.array([(high - low).imag, (high - low).real]) / square.side,
        )
        top, left = (margin - 3).clip(min=0).astype(int)
        own = maps[top : 256 - top, left : 256 - left] > 127
        yield Drawing(redraw_ink(own[..., LINES]), "section" if own[..., CUTS].mean() > 0.02 else "view")


def pages(gallery):
    """Only the very mesh is right, though many parts differ only in size. The true views show what that costs."""
    library, ranks = gallery.library, defaultdict(list)
    for number, entry_id in enumerate(list(gallery.labels)[::EVERY]):
        random, catalog = np.random.default_rng(number), library.engine.catalog
        page = compose_drawing(decode_mesh(catalog.normal_form(catalog.find(entry_id).shape)), random, held_out=True)
        ink = copied(Image.fromarray(page.ink("part", "notation", "text")), random)
        Image.fromarray(255 - np.asarray(ink)).save(png := io.BytesIO(), "PNG", compress_level=1)
        first, *others = true_views(page)
        searches = {
            "as drawn": {"sketch": png.getvalue(), "as_drawn": True},
            "no flags": {"sketch": png.getvalue()},
            "the true views": {"sketch": first, "other_sides": others},
        }
        kind = "with a section" if page.has_section else "one view" if len(page.bodies) == 1 else "several views"
        for name, asked in searches.items():
            found = [hit.id for hit in library.search(**asked, top_k=5)]
            for row in (kind, "all"):
                ranks[row, name].append([found[0] == entry_id, entry_id in found])
    for (kind, name), rows in sorted(ranks.items()):
        print(f"{kind:<16}{len(rows):>4} {name:<16}", " / ".join(f"{100 * x:.1f}" for x in np.mean(rows, axis=0)))


def steering(gallery, sketches):
    """One click on the first screen, never on the answer, for each sketch whose answer is not first."""
    library, cured = gallery.library, defaultdict(list)
    for drawing, label in sketches:
        [answer] = [entry_id for entry_id, own in gallery.labels.items() if own == label]
        screen = [hit.id for hit in library.search(drawing, top_k=FIRST_SCREEN)]
        if screen[0] == answer:
            continue
        by_likeness = (hit.id for hit in library.search(like=answer, top_k=len(gallery.ids)))
        clicks = {
            "not like the first hit": {"not_like": screen[0]},
            "more like the hit that is most like the answer": {
                "more_like": next(filter(screen.__contains__, by_likeness))
            },
        }
        for rule, click in clicks.items():
            cured[rule].append(library.search(drawing, **click)[0].id == answer)
    for rule, outcomes in cured.items():
        print(f"{rule}: {sum(outcomes)} of {len(outcomes)} come first")


if __name__ == "__main__":
    what, meshes, *rest = sys.argv[1:]
    shapes = find_shapes(Path(meshes))
    with open_gallery(shapes, find_model("default"), Runtime(), "auto") as opened:
        if what == "pages":
            pages(opened)
        else:
            steering(opened, select_sketches(Path(rest[0]), None, None, None, shapes))
