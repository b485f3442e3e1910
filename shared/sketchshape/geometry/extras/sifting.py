"""The one step that leaves out what is not the model, with a rule for each kind."""

from collections.abc import Callable
from dataclasses import replace

from sketchshape.api.shapes import Extra
from sketchshape.geometry.extras import nodes
from sketchshape.geometry.extras.floors import floor
from sketchshape.geometry.extras.specks import specks
from sketchshape.geometry.extras.supports import supports
from sketchshape.geometry.formats.scene import Faces, Geometry

# Each sees what those before it have left. A speck would hide a floor, and a raft can look like one.
RULES: dict[Extra, Callable[[Geometry], Faces | None]] = {
    "hidden parts": nodes.hidden,
    "collision meshes": nodes.collision,
    "levels of detail": nodes.coarser_levels,
    "specks": specks,
    "supports": supports,
    "floor": floor,
}


def without_extras(geometry: Geometry) -> Geometry:
    """A file that holds nothing else, such as a lone collision mesh, means that."""
    for extra, rule in RULES.items():
        if (faces := rule(geometry)) is not None and faces.any() and not faces.all():
            geometry = replace(geometry.with_only(~faces), left_out=(*geometry.left_out, extra))
    return geometry
