"""Hard positives and hard negatives, from geometry alone."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sketchshape.api.shapes import Mesh
from sketchshape.rendering.angles import Floats
from sketchshape.rendering.renderer import MeshRenderer

CANDIDATES = 8  # cameras that are tried for each positive
SPREAD = (20, 10)  # of their azimuths and elevations about the query's, in degrees
STEEPEST = 80
SIDE = 48  # of the pictures in which visible surface is counted
PATCHES = 8  # along each axis of the cube about a mesh


def visible_surface(mesh: Mesh, angles: Floats, renderer: MeshRenderer) -> Floats:
    """(views, PATCHES³): the share of each view's pixels that show each patch of a normalised mesh.

    Patches stand in for the thesis's 3D points. Faces would not do: a fine mesh has more of them than pixels.
    """
    faces = renderer.visible_faces(mesh, angles, SIDE).reshape(len(angles), -1)
    centres = mesh.vertices[mesh.faces[faces]].mean(axis=2)
    cells = ((centres + 1) / 2 * PATCHES).astype(int).clip(0, PATCHES - 1) @ PATCHES ** np.arange(3)
    counts = np.array([np.bincount(c[f >= 0], minlength=PATCHES**3) for c, f in zip(cells, faces, strict=True)])
    return counts / counts.sum(axis=1, keepdims=True).clip(min=1)


def shared_surface(mesh: Mesh, camera: Floats, others: Floats, renderer: MeshRenderer) -> Floats:
    """From 0 to 1 for each of the other cameras (N, 2): the intersection of its visible surface with the first's."""
    seen = visible_surface(mesh, np.vstack([camera, others]), renderer)
    return np.minimum(seen[0], seen[1:]).sum(axis=1)


def hard_positive(
    mesh: Mesh, camera: Floats, least_shared: float, renderer: MeshRenderer, random: np.random.Generator
) -> Floats:
    """Of some cameras nearby, that which shares least surface but still enough; or else the camera itself."""
    others = camera + random.normal(size=(CANDIDATES, 2)) * SPREAD
    others[:, 1] = others[:, 1].clip(-STEEPEST, STEEPEST)
    shared = shared_surface(mesh, camera, others, renderer)
    enough = np.flatnonzero(shared >= least_shared)
    return others[enough[shared[enough].argmin()]] if len(enough) else camera


def hard_negatives(query: Tensor, pool: Tensor, meshes: NDArray[np.integer], own: int, count: int) -> list[int]:
    """The places of the unit vectors (P, D) nearest to a query: one for each mesh, and none of its own."""
    order = torch.argsort(pool @ query, descending=True, stable=True).cpu().numpy()
    order = order[meshes[order] != own]
    return order[np.sort(np.unique(meshes[order], return_index=True)[1])][:count].tolist()
