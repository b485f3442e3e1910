"""What colours a thing has, by the names that people give them, and whether two things are painted alike."""

import re
from functools import cache
from typing import get_args

import numpy as np

from sketchshape.api.shapes import Colour, Mesh
from sketchshape.geometry.mesh import sample_faces
from sketchshape.geometry.paint import Floats, colours_at, levels

COLOURS: tuple[Colour, ...] = get_args(Colour)
POINTS = 60_000  # of a surface, by which its paint is compared
MAIN_SHARE = 0.15  # of what is seen, from which a colour is one of its own
VAGUENESS = 0.025  # in Oklab: how far a named colour speaks for its neighbours
SAME_MOMENT, SAME_LEVELS = 0.002, 24
_SHADES = {
    "red": "crimson scarlet maroon burgundy reddish",
    "yellow": "gold golden yellowish",
    "green": "greenish teal turquoise",
    "blue": "navy azure cyan bluish teal turquoise",
    "purple": "violet lilac mauve magenta",
    "pink": "magenta pinkish",
    "brown": "beige tan brownish bronze",
    "grey": "gray silver",
}
_TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
_TO_OKLAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])

PaintSignature = tuple[Floats, Floats]


def palette(colours: Floats) -> Floats:
    """Each name's share (11,) of some sRGB fractions (N, 3). A colour between two names counts for both."""
    cells, counts = np.unique(levels(colours) // 4 @ np.array([1 << 12, 1 << 6, 1]), return_counts=True)
    distinct, (examples, votes) = (cells[:, None] >> np.array([12, 6, 0]) & 63) / 63, _named_examples()
    gaps = np.square(_oklab(distinct)[:, None] - examples).sum(axis=2)
    shares = np.exp((gaps.min(axis=1, keepdims=True) - gaps) / (2 * VAGUENESS**2)) @ votes
    return counts @ (shares / shares.sum(axis=1, keepdims=True)) / max(len(colours), 1)


def main_colours(shares: Floats) -> tuple[str, ...]:
    """The commonest first."""
    order = np.argsort(-shares, kind="stable")
    return tuple(COLOURS[place] for place in order if shares[place] >= min(MAIN_SHARE, shares.max() or 1))


def colours_named(text: str) -> tuple[list[str], bool]:
    """Those that some words ask for, and whether the words say anything else."""
    meant = {
        word: [colour for colour in COLOURS if word in (colour, *_SHADES.get(colour, "").split())]
        for word in re.findall(r"\w+", text.lower())
    }
    others = {word for word, colours in meant.items() if not colours} - {"a", "and", "in", "light", "dark", "one"}
    return [colour for colour in COLOURS if any(colour in each for each in meant.values())], bool(others)


def is_same_paint(first: PaintSignature, second: PaintSignature) -> bool:
    """Of two meshes of one shape, however they are turned. In doubt they differ."""
    from scipy.spatial import KDTree

    (own_moments, own), (other_moments, other) = first, second
    gaps = (KDTree(these).query(those, p=np.inf)[0].max() for these, those in ((own, other), (other, own)))
    return bool(np.abs(own_moments - other_moments).max() <= SAME_MOMENT and max(gaps) <= SAME_LEVELS)


def paint_signature(mesh: Mesh) -> PaintSignature:
    """Moments of each primary that turning leaves alone; and all colours, even those of tiny faces."""
    assert mesh.paint
    faces, weights = sample_faces(mesh, POINTS)
    points, colours = (
        np.einsum("nc,ncd->nd", weights, mesh.vertices[mesh.faces[faces]]),
        colours_at(mesh.paint, faces, weights),
    )
    points -= points.mean(axis=0)
    points /= np.sqrt(np.square(points).sum(axis=1).mean())
    varying = (colours - colours.mean(axis=0)) / len(points)
    spreads = np.linalg.eigvalsh(np.einsum("nc,ni,nj->cij", varying, points, points))
    moments = [colours.mean(axis=0), np.linalg.norm(varying.T @ points, axis=1) / 2, spreads.ravel() / 2]
    middles = colours_at(mesh.paint, np.arange(len(mesh.faces)), np.full(mesh.faces.shape, 1 / 3))
    return np.concatenate(moments), np.unique(levels(np.concatenate([colours, middles])) // 4, axis=0) * 4.0


def _oklab(colours: Floats) -> Floats:
    light = np.where(colours <= 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    return np.cbrt(light @ _TO_CONES.T) @ _TO_OKLAB.T


@cache
def _named_examples() -> tuple[Floats, Floats]:
    """Colours in Oklab (N, 3), and their votes (N, 11), from the xkcd colour survey (CC0).

    A name such as "brick red" votes for its last word, and one such as "greenish blue" for none. Few are black or
    white, so each word has as many votes in all.
    """
    from matplotlib.colors import XKCD_COLORS, to_rgb

    last_words = {name: re.split("[: /]", name)[-1] for name in XKCD_COLORS}
    hues = "red|orang|yellow|green|blu|purpl|pink|brown|teal|aqua|turq"
    names = [name for name, word in last_words.items() if word in COLOURS and not re.search(f"({hues}).*[ /]", name)]
    votes = np.array([[last_words[name] == colour for colour in COLOURS] for name in names])
    return _oklab(np.array([to_rgb(XKCD_COLORS[name]) for name in names])), votes / votes.sum(axis=0)
