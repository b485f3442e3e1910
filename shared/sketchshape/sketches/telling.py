"""Whether a picture is a drawing or a photo of a thing, for those who are handed one without being told."""

import numpy as np
from PIL import ImageFilter
from scipy.ndimage import binary_erosion

from sketchshape.api.errors import InputError
from sketchshape.sketches.photos import open_photo

SIDE, PEN = 192, 7  # pixels: of the picture, and within which a mark is a stroke
EDGE = 14  # levels of 255
RIM = 0.13  # of each side, where a tablet has its tools
LEAST_EDGES, LEAST_SHARE = 0.008, 0.25  # of the picture, and of all its edges, that bound areas rather than strokes
LEAST_SHADED = 0.004  # of the picture


def is_a_photo(data: bytes) -> bool:
    """A thing has areas of many tones. A drawing has strokes, on paper that may be unevenly lit."""
    try:
        picture = open_photo(data).convert("L")
    except InputError:  # strokes, SVG and PDF are drawings, and reading one says what else is wrong
        return False
    picture.thumbnail((SIDE, SIDE))
    rows, columns = (slice(int(RIM * side), side - int(RIM * side)) for side in picture.size[::-1])
    levels, areas = (
        np.asarray(each, int)[rows, columns] for each in (picture, picture.filter(ImageFilter.MedianFilter(PEN)))
    )

    def edges(grey: np.ndarray) -> float:
        steps = np.maximum(np.abs(grey[2:, 1:-1] - grey[:-2, 1:-1]), np.abs(grey[1:-1, 2:] - grey[1:-1, :-2]))
        return float(np.mean(steps > EDGE)) if steps.size else 0

    # Thick strokes are areas too, but of one tone: all that lies between ink and paper is their soft rims.
    tones = (levels > levels.min() + EDGE) & (np.abs(levels - np.median(levels[0])) > EDGE)
    is_shaded = binary_erosion(tones, iterations=2).mean() > LEAST_SHADED
    return bool(is_shaded) and edges(areas) > max(LEAST_EDGES, LEAST_SHARE * edges(levels))
