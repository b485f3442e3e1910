"""A 3MF's build, or one plate of it, as one mesh."""

import io
import zipfile
from collections import defaultdict
from dataclasses import replace
from typing import IO

import numpy as np

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Extra, Mesh
from sketchshape.geometry.formats.limits import check_counts, reading_seconds
from sketchshape.geometry.formats.scene import Geometry, Matrix, Node, Placement, join
from sketchshape.geometry.formats.slicers import Role, SlicerProject, is_helper
from sketchshape.geometry.formats.textures import Textures
from sketchshape.geometry.formats.threemf_package import BUILD, Key, Package
from sketchshape.geometry.solids import subtract
from sketchshape.system.isolation import isolated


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
        built = _Build(package, project, textures).of(items, True)
        built = built if len(built.mesh.faces) else _Build(package, project, textures).of(items, False)
        if not len(built.mesh.faces) and any(name.endswith(".gcode") for name in package.members):
            raise InputError("it is sliced G-code, with no model in it; save the project from the slicer instead")
        return replace(
            built, up="z", millimetres=package.millimetres, about=package.find((package.root, BUILD)).metadata
        )


class _Build:
    """Joins objects as a slicer prints them, and notes what that leaves out."""

    def __init__(self, package: Package, project: SlicerProject, textures: Textures) -> None:
        self.package, self.project, self.textures = package, project, textures
        self.left_out, self.instances = set[Extra](), 0

    def of(self, items: list[tuple[Key, Matrix]], printed_only: bool) -> Geometry:
        waiting, nodes, places = [(*item, -1) for item in items], list[Node](), defaultdict(list)
        while waiting:
            key, transform, parent = waiting.pop()
            self.instances += 1
            check_counts(instances=self.instances + len(waiting))  # also ends a cycle
            if printed_only and is_helper(self.package.find(key)):
                self.left_out.add("slicer modifiers")
                continue
            places[key].append(Placement(transform, len(nodes)))
            if not self._is_carved(key):
                waiting += [(child, transform @ its, len(nodes)) for child, its in self._components(key, "printed")]
            nodes.append(Node(self.package.find(key).name, parent))
        parts = [(part, placed) for key, placed in places.items() for part in self._printed(key)]
        return replace(join(parts, nodes), left_out=tuple(sorted(self.left_out)))

    def _is_carved(self, key: Key) -> bool:
        return key[0] == self.package.root and key[1] in self.project.carved

    def _components(self, key: Key, wanted: Role) -> list[tuple[Key, Matrix]]:
        known, components = self.project.parts if key[0] == self.package.root else {}, self.package.find(key).components
        roles = [known.get((key[1], child[1]), "printed") for child, _ in components]
        if "helper" in roles:
            self.left_out.add("slicer modifiers")
        return [component for component, role in zip(components, roles, strict=True) if role == wanted]

    def _printed(self, key: Key) -> list[Mesh]:
        """An object's own triangles or, if it has negative parts, all that those leave of it."""
        found, volumes = self.package.find(key), defaultdict[Role, list[Mesh]](list)
        paint = self.package.materials[key[0]].paint(found.coat, len(found.faces) // 3, self.textures)
        mesh, is_free = replace(found.mesh(), paint=paint), np.ones(len(found.faces) // 3, bool)
        for faces, role in self.project.ranges.get(key[1], []) if key[0] == self.package.root else []:
            volumes[role].append(mesh.with_only(faces.start + np.flatnonzero(is_free[faces])))
            is_free[faces] = False
        volumes["printed"].append(mesh.with_only(is_free))
        if volumes["helper"]:
            self.left_out.add("slicer modifiers")
        if not self._is_carved(key):
            return volumes["printed"]

        def solids(role: Role) -> list[Mesh]:
            own = [join([(each, [Placement(np.eye(4), 0)])]).mesh for each in volumes[role]]
            placed = [self.of([component], role == "printed").mesh for component in self._components(key, role)]
            return [each for each in own + placed if len(each.faces)]

        parts, negatives = solids("printed"), solids("negative")
        check_counts(triangles=(count := sum(len(each.faces) for each in parts + negatives)))
        parts, is_cut = isolated(reading_seconds(50 * count), subtract, parts, negatives)
        self.left_out.add("negative parts" if is_cut else "uncut negative parts")
        return parts
