"""The parts that a scene hides, or that game engines know by their names."""

import re

import numpy as np

from sketchshape.geometry.formats.scene import Faces, Geometry
from sketchshape.geometry.pieces import bounds_of_each

_UNREAL = re.compile(r"(?:^|[\s:|])U(?:CX|BX|CP|SP)_", re.IGNORECASE)
# Godot still draws what is named -col or -convcol, and the children of these.
_GODOT = re.compile(r"[-_$](?:colonly|convcolonly|occonly|navmesh)(?![a-z])", re.IGNORECASE)
_LEVEL = re.compile(r"(?:(?<![A-Za-z])[Ll]od|LOD)[ _-]?(\d{1,2})(?!\d)")
SAME_BOUNDS = 0.15  # of the longest side


def hidden(geometry: Geometry) -> Faces | None:
    return _faces(geometry, _inherited(geometry, [node.is_hidden for node in geometry.nodes]))


def collision(geometry: Geometry) -> Faces | None:
    unreal = _inherited(geometry, [bool(_UNREAL.search(node.name)) for node in geometry.nodes])
    godot = (bool(_GODOT.search(node.name)) for node in geometry.nodes)
    return _faces(geometry, list(map(max, unreal, godot)))


def coarser_levels(geometry: Geometry) -> Faces | None:
    """Those that have a finer namesake, or that lie just where the finest level does."""
    marks: list[tuple[str, int] | None] = []  # what each node is a level of, and which
    for node in geometry.nodes:
        found, above = _LEVEL.search(node.name), marks[node.parent] if node.parent >= 0 else None
        marks.append((_stem(node.name[: found.start()]), int(found[1])) if found else above)
    if geometry.owners is None or not any(marks):
        return None
    used, owners = np.unique(geometry.owners, return_inverse=True)
    stems, levels = zip(*(marks[n] or (_stem(geometry.nodes[n].name), 0) for n in used), strict=True)
    things, level = np.unique(stems, return_inverse=True)[1], np.array(levels)
    np.minimum.at(finest := np.full(len(used), level.max()), things, level)
    is_coarser, is_marked = level > finest[things], np.array([bool(marks[n]) for n in used])
    if is_marked.any():
        (low, high), is_finest = bounds_of_each(geometry.mesh, owners), is_marked & (level == level[is_marked].min())
        least, most = low[is_finest].min(axis=0), high[is_finest].max(axis=0)
        gaps = np.maximum(np.abs(low - least), np.abs(high - most)).max(axis=1)
        is_coarser |= is_marked & ~is_finest & (gaps <= SAME_BOUNDS * (most - least).max())
    return is_coarser[owners]


def _stem(name: str) -> str:
    return name[:200].strip(" _.-").casefold()


def _inherited(geometry: Geometry, flags: list[bool]) -> list[bool]:
    for number, node in enumerate(geometry.nodes):
        flags[number] |= node.parent >= 0 and flags[node.parent]
    return flags


def _faces(geometry: Geometry, flags: list[bool]) -> Faces | None:
    return np.array(flags)[geometry.owners] if any(flags) else None
