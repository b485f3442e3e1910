"""Whole pages, with what the reader should make of each."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from scipy.spatial import ConvexHull

from sketchshape.api.shapes import Mesh
from sketchshape.rendering.angles import Floats, camera_axes
from sketchshape.sketches.normal import Picture, thin
from sketchshape.sketches.pages import BODIES, CUTS, LINES, Square
from sketchshape_training.data.freehand import smooth_noise
from sketchshape_training.data.pages.furniture import furnish, notes, soil
from sketchshape_training.data.pages.notation import annotate, caption, cutting_plane
from sketchshape_training.data.pages.paper import Paper, Points, Role, bounds, stamp
from sketchshape_training.data.pages.styles import Pen, random_style
from sketchshape_training.data.pages.views import View, centre_lines, draw_view
from sketchshape_training.data.solids import between
from sketchshape_training.evaluation.turning import ORIENTATIONS

LARGEST_PAGE = 1300  # pixels
VIEW_COUNTS = (0.43, 0.19, 0.23, 0.11, 0.02, 0.02)  # the shares of pages with one view, two and so on
# Each view's camera, and its column and row in third angle projection. The last is for a slanted view.
PLACES = ((0, 0), 0, 0), ((90, 0), 1, 0), ((0, 90), 0, -1), ((-90, 0), -1, 0), ((0, -90), 0, 1), (None, 1, -1)
LINE_WIDTH = 2  # pixels, in the map of the part's lines


@dataclass(frozen=True)
class Composed:
    """A page after any skew and wobble, with its corner at the origin."""

    marks: list[tuple[Points, Pen, Role]]
    bodies: list[Points]  # each view's convex outline
    sides: tuple[int, int]

    @property
    def has_section(self) -> bool:
        return any(role == "cut" for _, _, role in self.marks)

    def share_of(self, wanted: Role) -> float:
        return sum(len(points) for points, _, role in self.marks if role == wanted) / sum(
            len(mark[0]) for mark in self.marks
        )

    def ink(self, *roles: Role, on: NDArray[np.uint8] | None = None) -> NDArray[np.uint8]:
        """(rows, columns, 3)."""
        page = np.zeros((*self.sides[::-1], 3), np.uint8) if on is None else on
        for points, pen, role in self.marks:
            if role in roles:
                stamp(page, points, float(pen.width), tuple(map(float, pen.ink)))
        return page

    def maps(self, square: Square, size: int) -> NDArray[np.uint8]:
        """(size, size, 3), in levels of 255."""
        maps, corner, scale = np.zeros((size, size, 3), np.uint8), complex(square.left, square.top), size / square.side
        for points, _, role in self.marks:
            if role in ("part", "cut"):
                width = LINE_WIDTH if role == "part" else 1 + 2 * scale
                stamp(
                    maps, (points - corner) * scale, float(width), tuple(np.eye(3)[LINES if role == "part" else CUTS])
                )
        bodies = Image.new("L", (size, size))
        for body in self.bodies:
            corners = (np.append(body, body[0]) - corner) * scale - (0.5 + 0.5j)
            ImageDraw.Draw(bodies).polygon(corners.view(float).tolist(), 255)
            ImageDraw.Draw(bodies).line(corners.view(float).tolist(), 255, 3)
        maps[..., BODIES] = np.asarray(bodies)
        return maps


def compose_drawing(mesh: Mesh, random: Generator, held_out: bool = False) -> Composed:
    """Of a normalised mesh. With `held_out`, it is in styles that training never sees."""
    paper = Paper(random_style(random, held_out), random)
    count, pose = 1 + random.choice(len(VIEW_COUNTS), p=VIEW_COUNTS), random.choice(np.array(ORIENTATIONS))
    sides = np.ptp(mesh.vertices @ pose.T, axis=0)
    if sides[2] > 1.5 * sides[:2].min() and paper.chance(0.7):  # the front is mostly a side that shows much
        pose = np.roll(pose, 2 - int(sides.argmin()), axis=0)
    chosen = [0, *random.permutation([1, 2]), 3, 4][:count]
    if paper.chance({1: 0.17, 2: 0.12, 3: 0.15}.get(count, 0.85)) or count == 6:
        chosen[min(count, 6) - 1 :] = [5]
    slant = (
        (45 + 90 * random.integers(4), 35.26) if paper.chance(0.6) else (random.uniform(15, 75), random.uniform(15, 40))
    )
    cameras = [camera_axes(np.array(PLACES[n][0] or slant)) @ pose for n in chosen]
    cut = random.integers(count) if paper.chance(0.33) else None
    dimensions = random.choice([0, 2, 4, 7], p=[0.17, 0.33, 0.35, 0.15])
    has_centres, hides, has_captions = paper.chance(0.65), paper.chance(0.45), paper.chance(0.3)

    views = []
    scales, middles = _layout(paper, mesh, cameras, chosen, dimensions)
    for number, (axes, scale, middle) in enumerate(zip(cameras, scales, middles, strict=True)):
        is_square = chosen[number] != 5
        is_cut = is_square and number == cut
        views.append(
            view := draw_view(paper, mesh, axes, scale, middle, is_cut, hides and (is_square or paper.chance(0.2)))
        )
        if has_centres:
            centre_lines(paper, view)
        if dimensions and (is_square or count == 1):
            annotate(paper, view, random.poisson(dimensions / count**0.4) + (number == 0))
        if cut is not None and not is_cut and is_square and paper.chance(0.5):
            cutting_plane(paper, view)
        if has_captions or (is_cut and paper.chance(0.5)):
            caption(paper, view, is_cut)
    if paper.chance(0.2 if count == 1 else 0.7):
        furnish(paper)
    elif paper.chance(0.2):
        low, high = paper.bounds()
        notes(paper, complex(low.real, high.imag + paper.style.letter), 4)
    return _finished(paper, views, paper.style.by_hand)


def compose_sketch(sketch: Picture, random: Generator) -> Composed:
    """A plain sketch, of any size and with any pen. All its lines are the thing's own."""
    paper = Paper(random_style(random), random)
    side = int(np.clip(paper.style.size * random.uniform(1, 1.4), 128, 512))
    inked = np.asarray(Image.fromarray(sketch).resize((side, side), Image.Resampling.BILINEAR)) < 170
    rows, columns = np.nonzero(thin(np.pad(inked, 1)))
    pen = replace(paper.style.outline, width=max(paper.style.outline.width * random.uniform(1, 1.5), 1.2))
    paper.dots(points := columns + 1j * rows, pen, "part")
    if paper.chance(0.06):
        caption(paper, View(points, [], []), False)
    return _finished(paper, [View(points, [], [])], 0)


def compose_text(random: Generator) -> Composed:
    """A page with no view."""
    paper = Paper(random_style(random), random)
    notes(paper, 0, 25)
    if paper.chance(0.7):
        furnish(paper)
    return _finished(paper, [], 0)


def _layout(
    paper: Paper, mesh: Mesh, cameras: list[Floats], places: list[int], dimensions: int
) -> tuple[Floats, Points]:
    """Each view's scale and middle."""
    random, size = paper.random, paper.style.size
    sides = np.array([np.ptp(mesh.vertices @ axes[:2].T, axis=0) for axes in cameras])
    scales = size / sides.max() * np.where((np.array(places) == 5) & (len(places) > 1), random.uniform(0.55, 1), 1)
    cells = np.array([PLACES[place][1:] for place in places]) * random.choice([1, -1], 2)
    if paper.chance(0.2):
        cells = np.stack([random.permutation(len(places)), np.zeros(len(places), int)], axis=1)
    middles = np.zeros(cells.shape)
    for axis in range(2):
        reached = 0.0
        for line in np.unique(cells[:, axis]):
            width = (sides[:, axis] * scales)[cells[:, axis] == line].max()
            middles[cells[:, axis] == line, axis] = reached + width / 2
            reached += (
                width + size * between(random, 0.12, 0.6) + dimensions * paper.style.letter * random.uniform(0.3, 1)
            )
    return scales, middles @ [1, 1j]


def _finished(paper: Paper, views: list[View], by_hand: float) -> Composed:
    random = paper.random
    if paper.chance(0.15):
        soil(paper)
    outlines = [_hull(view.points) for view in views]
    parts = [*outlines, *(points for points, _, _ in paper.marks)]
    points = np.concatenate(parts)
    if by_hand:
        low, high = bounds(points)
        places = (points - low).view(float).reshape(-1, 2) / abs(high - low)
        points = points + by_hand * 0.006 * abs(high - low) * (smooth_noise(places, 9, 2, random) @ [1, 1j])
    points = points * np.exp(1j * np.radians(random.normal(0, 3)) * paper.chance(0.25))
    low, high = bounds(points)
    scale, rim = min(1, LARGEST_PAGE / max((high - low).real, (high - low).imag, 1)), 8 + 8j
    parts = np.split((points - low) * scale + rim, np.cumsum([len(part) for part in parts])[:-1])
    pens = [(replace(pen, width=max(pen.width * scale, 0.5)), role) for _, pen, role in paper.marks]
    far = (high - low) * scale + 2 * rim
    marks = [(part, *pen) for part, pen in zip(parts[len(views) :], pens, strict=True)]
    return Composed(marks, parts[: len(views)], (int(far.real), int(far.imag)))


def _hull(points: Points) -> Points:
    some = np.concatenate([points[:: 1 + len(points) // 1500], points[0] + [0.5, 0.5j], points[-1:]]).astype(complex)
    return some[ConvexHull(some.view(float).reshape(-1, 2)).vertices]


def copied(ink: Image.Image, random: Generator) -> Image.Image:
    """As it is, or as a scanner, a camera or a copier leaves it."""
    if (kind := random.random()) < 0.55:
        return ink
    if kind < 0.7:
        smaller = np.ceil(random.uniform(0.5, 0.85) * np.array(ink.size)).astype(int).tolist()
        return ink.resize(smaller, Image.Resampling.BOX).resize(ink.size, Image.Resampling.BILINEAR)
    grey = np.asarray(ink.convert("L").filter(ImageFilter.BoxBlur(random.uniform(0, 0.8))), np.float32)
    tile = np.asarray(Image.fromarray(random.normal(0, 1, (64, 64)).astype(np.float32)).resize((128, 128)))
    grain = np.tile(tile, [-(-side // len(tile)) for side in grey.shape])[: len(grey), : grey.shape[1]]
    fading = Image.fromarray(random.uniform(random.uniform(0.4, 1), 1, (5, 5)).astype(np.float32)).resize(ink.size)
    grey = grey * np.asarray(fading) * (1 + grain * random.uniform(0, 0.3)) + grain * random.uniform(0, 5)
    floor = grey.max() * random.uniform(0.03, 0.2)
    return Image.fromarray(np.where(grey > floor, 255 if kind > 0.9 else grey.clip(max=255), 0).astype(np.uint8))
