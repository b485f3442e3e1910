"""A 3MF's build, or one plate of it, as one mesh."""

import io
import zipfile
from collections import defaultdict
from dataclasses import replace
from typing import IO

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.limits import check_counts
from sketchshape.geometry.formats.scene import Geometry, join
from sketchshape.geometry.formats.slicers import SlicerProject, is_helper
from sketchshape.geometry.formats.textures import Textures
from sketchshape.geometry.formats.threemf_package import BUILD, Key, Package


def plate_names(file: IO[bytes]) -> dict[int, str]:
    """By number, of a project with several plates."""
    with zipfile.ZipFile(file) as archive:
        return {number: plate.name for number, plate in SlicerProject(Package(archive)).plates().items()}


def read_3mf(data: bytes, plate: int | None, textures: Textures) -> Geometry:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        project = SlicerProject(package := Package(archive))
        items = package.find((package.root, BUILD)).components
        if plate is not None:
            if not (chosen := project.plates().get(plate)):
                raise InputError(f"it has no plate {plate}")
            items = [items[place] for place in chosen.items]
        # A file of nothing but supports, or of objects of the type "other", means those.
        mesh = _build(package, project, textures, items, True)
        mesh = mesh if len(mesh.faces) else _build(package, project, textures, items, False)
        if not len(mesh.faces) and any(name.endswith(".gcode") for name in package.members):
            raise InputError("it is sliced G-code, with no model in it; save the project from the slicer instead")
        return Geometry(mesh, "z", package.millimetres)


def _build(
    package: Package,
    project: SlicerProject,
    textures: Textures,
    items: list[tuple[Key, np.ndarray]],
    printed_only: bool,
) -> Mesh:
    waiting, instances, transforms = list(items), len(items), defaultdict(list)
    while waiting:
        key, transform = waiting.pop()
        if printed_only and is_helper(package.find(key)):
            continue
        transforms[key].append(transform)
        components = package.find(key).components
        instances += len(components)
        check_counts(instances=instances)  # also ends a cycle
        for child, matrix in components:
            if key[0] != package.root or (key[1], child[1]) not in project.helper_parts:
                waiting.append((child, transform @ matrix))

    def printed(key: Key) -> Mesh:
        found = package.find(key)
        mesh = replace(found.mesh(), paint=package.materials[key[0]].paint(found.coat, len(found.faces) // 3, textures))
        kept = np.ones(len(mesh.faces), bool)
        for helper in project.helper_faces.get(key[1], []) if key[0] == package.root else []:
            kept[helper] = False
        return mesh.with_only(kept)

    return join([(printed(key), placed) for key, placed in transforms.items()])
