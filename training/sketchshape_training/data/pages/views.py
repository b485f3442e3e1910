"""A view of a mesh on a page: its visible lines, and the hidden lines, centre lines and hatching within it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from sketchshape.api.shapes import Mesh
from sketchshape.geometry.cutting import cut_in_half
from sketchshape.rendering.angles import Floats
from sketchshape.rendering.fused import Surface
from sketchshape.sketches.normal import FILL, Mask
from sketchshape_training.data.freehand import by_hand
from sketchshape_training.data.pages.paper import Paper, Points, along, bounds
from sketchshape_training.data.pages.styles import Pen
from sketchshape_training.data.solids import between
from sketchshape_training.data.tracing import trace

LARGEST_SIDE = 440  # pixels, at which a view's lines are found
HALF_SECTIONS, SHADED = 0.15, 0.25  # shares: of sections, and of slanted views
MOST_CIRCLES = 14


@dataclass(frozen=True)
class View:
    """What dimensions and leaders refer to."""

    points: Points  # on its visible lines
    circles: list[tuple[complex, float]]
    ways: list[complex]  # in which the part's axes run on the page

    @property
    def bounds(self) -> tuple[complex, complex]:
        return bounds(self.points)


def draw_view(paper: Paper, mesh: Mesh, axes: Floats, scale: float, middle: complex, is_cut: bool, hides: bool) -> View:
    """`scale` is in pixels for one of the mesh's units."""
    style, random, is_slanted = paper.style, paper.random, np.abs(axes[2]).max() < 0.99
    length = scale * np.ptp(mesh.vertices @ axes[:2].T, axis=0).max()
    side = int(np.clip(1.2 * length / FILL, 64, LARGEST_SIDE))
    pixel, crease, axes = length / FILL / side, random.uniform(25, 45), axes.astype(np.float32)

    def placed(mask: Mask) -> Points:
        rows, columns = np.nonzero(mask)
        return middle + pixel * (columns + 1j * rows - (side / 2 - 1) * (1 + 1j))

    surface = Surface(mesh)
    edges, face = surface.edges(axes, side, crease, 2.5)
    is_hatched = np.zeros_like(edges)
    if is_cut:
        half, behind = _halved(mesh, axes)
        inner, face = Surface(half).edges(axes, side, crease, 2.5)
        is_inside = np.indices(edges.shape)[random.integers(2)] >= (side / 2 if paper.chance(HALF_SECTIONS) else 0)
        edges, is_hatched = np.where(is_inside, inner, edges), is_inside & (face >= behind)
        _hatch(paper, is_hatched, placed(is_hatched), middle, pixel)
    elif paper.chance(SHADED if is_slanted else 0.05):
        lit = np.abs(surface.normals @ axes.T @ [-0.4, 0.7, 0.59])[face] if is_slanted else np.zeros(face.shape)
        tint = random.uniform(0.08, 0.5) * random.uniform(random.choice([0.4, 1]), 1, 3)
        for level in range(4):
            tone = Pen(1.5 * pixel + 1, tuple(tint * (1 - level / 5)))
            paper.dots(placed((face >= 0) & (np.minimum(4 * lit, 3).astype(int) == level)), tone)
    edges[side // 2, side // 2] |= not edges.any()

    if style.by_hand:
        points, stroke = trace(edges, np.argwhere(edges), 1)
        for each in by_hand(points, stroke, 0.6 * style.by_hand, random):
            paper.line(middle + pixel * (each @ [1, 1j] - (side / 2 - 1) * (1 + 1j)), style.outline, "part")
    else:
        paper.dots(placed(edges), replace(style.outline, width=max(style.outline.width, pixel)), "part")
    if hides and not is_cut:
        from_behind = Mesh(mesh.vertices @ axes.T * [1, 1, -1] @ axes, mesh.faces)
        for other in (_halved(mesh, axes)[0], from_behind)[: random.integers(1, 3)]:
            unseen = Surface(other).edges(axes, side, crease, 2.5)[0] & ~ndimage.maximum_filter(edges, 5) & (face >= 0)
            points, stroke = trace(unseen, np.argwhere(unseen), 2)
            for each in np.split(points @ [1, 1j], np.flatnonzero(np.diff(stroke)) + 1)[:60]:
                if len(each) > 2:
                    paper.line(middle + pixel * (each - (side / 2 - 1) * (1 + 1j)), style.hidden)
    circles = [(middle + pixel * (at - side / 2 * (1 + 1j)), pixel * radius) for at, radius in _circles(edges)]
    ways = [way / abs(way) for way in axes[0] - 1j * axes[1] if abs(way) > 0.2]
    return View(placed(edges), circles, ways)


def _halved(mesh: Mesh, axes: Floats) -> tuple[Mesh, int]:
    """With the whole's vertices too, so that it is framed as the whole is."""
    half, behind = cut_in_half(mesh, axes)
    return Mesh(np.concatenate([half.vertices, mesh.vertices]), half.faces), behind


def _hatch(paper: Paper, area: Mask, points: Points, middle: complex, pixel: float) -> None:
    """`points` are those of the area's pixels."""
    style, random, pen = paper.style, paper.random, paper.style.hatching
    paper.dots(points, Pen(0, pen.ink), "cut")
    gap = max(style.size * between(random, 0.012, 0.06), 3 * pen.width + 1)
    if style.hatch in ("solid", "tint"):
        share = 1 if style.hatch == "solid" else random.uniform(0.15, 0.55)
        return paper.dots(points, Pen(1.5 * pixel + 1, tuple(share * np.array(pen.ink))))
    if style.hatch == "stipple":
        return paper.dots(
            points[random.random(len(points)) < 3 * (pixel / gap) ** 2], replace(pen, width=2 * pen.width)
        )
    first = np.radians(random.choice([45, 45, 45, 135, 135, 30, 60, 120]))
    turns = np.array([first, first + np.pi / 2])
    reach = 0.75 * pixel * len(area)
    dashes = (3 * gap, 0.6 * gap) if style.hatch == "dashed" else ()
    run, levels = along([-reach, reach], dashes), np.arange(-reach, reach, gap)
    if style.hatch == "paired":
        levels = np.concatenate([levels[::2], levels[::2] + 0.5 * gap])
    if style.hatch == "wavy":
        run = run + 0.15j * gap * np.sin(2 * run.real / gap)
    levels = levels + style.by_hand * random.normal(0, 0.2 * gap, len(levels))
    is_split = paper.chance(0.25)  # as the pieces of an assembly are hatched in different ways
    for number, turn in enumerate(turns[: 1 + (style.hatch == "crossed" or is_split)]):
        dots = ((run + 1j * levels[:, None]) * np.exp(1j * turn)).ravel()
        columns, rows = (
            np.clip(axis / pixel + len(area) / 2, 0, len(area) - 1).astype(int) for axis in (dots.real, dots.imag)
        )
        is_its_turn = ((np.abs(dots.imag) > 0.4 * reach) == number) | (not is_split)
        paper.dots(middle + dots[area[rows, columns] & is_its_turn], pen)
    return None


def _circles(edges: Mask) -> list[tuple[complex, float]]:
    """The centres and radii of areas whose outlines are round."""
    areas, found = ndimage.label(~edges)[0], []
    for number, (rows, columns) in enumerate(ndimage.find_objects(areas)[1:60], 2):
        height, width = rows.stop - rows.start, columns.stop - columns.start
        if width > 5 and abs(width - height) < 0.08 * width + 1:
            near, far = round(0.08 * width), round(0.17 * width)
            own = areas[rows, columns] == number
            if not (own[near, near] or own[-near - 1, -near - 1]) and own[far, far] and own[-far - 1, far]:
                found.append((complex(columns.start + columns.stop + 1, rows.start + rows.stop + 1) / 2, width / 2))
    return found[:MOST_CIRCLES]


def centre_lines(paper: Paper, view: View) -> None:
    (low, high), pen, random = view.bounds, paper.style.centre, paper.random
    middle, beyond = (low + high) / 2, paper.style.size * random.uniform(0.02, 0.12)
    for way in view.ways:
        if paper.chance(0.8 if len(view.ways) == 2 else 0.25):
            reach = np.abs(((view.points - middle) / way).real).max() + beyond
            paper.line([middle - way * reach, middle + way * reach], pen)
    holes = [(centre, radius) for centre, radius in view.circles if abs(centre - middle) > 3]
    for centre, radius in holes * paper.chance(0.75):
        for way in (1, 1j):
            paper.line(centre + way * (radius + beyond / 2) * np.array([-1, 1]), pen)
    if len(holes) > 2 and paper.chance(0.5):
        paper.arc(middle, abs(holes[0][0] - middle), pen)
