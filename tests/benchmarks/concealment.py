"""How many of a sketch's top 10 its concealed query returns: `make results/conceal`."""

import io
import sys
from pathlib import Path

from matplotlib import cbook
from PIL import Image

from sketchshape.api.queries import Drawing
from sketchshape.concealment.disguise import Disguise
from sketchshape.concealment.mismatch import conceal
from sketchshape.models.folder import find_model
from sketchshape.sketches.reading import read_sketch
from sketchshape_services.settings import Settings
from sketchshape_training.data.folders import find_shapes, find_sketches
from sketchshape_training.evaluation.gallery import open_gallery

CARRIER = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
SCALED = 300
# Each with how many sketches it is tried on.
DISGUISES = {
    "descriptor": (Disguise(), 7),
    "tensor": (Disguise(loss="tensor"), 2),
    "histogram": (Disguise(loss="histogram"), 2),
    "resolutions, blur": (Disguise(resolutions=(256, 384), blur=1), 2),
}


def saved(image):
    image.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def main(meshes, sketches):
    model, runtime = find_model("classic"), Settings().runtime
    one_a_class = {item.label: item.path for item in reversed(find_sketches(sketches, split="test"))}
    chosen = sorted(one_a_class.items())[::2]
    with open_gallery(find_shapes(meshes), model, runtime, "y") as gallery:

        def top(**asked):
            return {hit.id for hit in gallery.library.search(**asked, top_k=10, match="category")}

        print(f"{'':34}SSIM  cosine  of 10: carrier  concealed  scaled to {SCALED} px")
        for name, (disguise, count) in DISGUISES.items():
            for label, path in chosen[:count]:
                made = conceal(picture := read_sketch(path), CARRIER, model, disguise, runtime)
                (scaled := made.image.copy()).thumbnail((SCALED, SCALED), Image.Resampling.BILINEAR)
                plain = top(sketch=Drawing(picture))
                shared = [len(plain & top(photo=photo)) for photo in (CARRIER, saved(made.image), saved(scaled))]
                print(f"{name:18}{label:16}{made.ssim:.3f}{made.cosine:7.3f}", *(f"{n:12}" for n in shared), flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
