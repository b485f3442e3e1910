"""3MF, streamed. trimesh keeps the whole XML tree and expands components without a bound."""

import io
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import unquote
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from sketchshape.geometry.formats.limits import check_bytes, check_counts
from sketchshape.geometry.formats.scene import join
from sketchshape.geometry.mesh import Mesh

_CHUNK_BYTES = 1 << 20
_PATH = "http://schemas.microsoft.com/3dmanufacturing/production/2015/06 path"

_Key = tuple[str, str]  # the part of the archive, and the object's id in it
_BUILD = ""  # the id under which a part's build items are kept


@dataclass
class _Object:
    vertices: "array[float]" = field(default_factory=lambda: array("d"))
    faces: "array[int]" = field(default_factory=lambda: array("q"))
    components: list[tuple[_Key, NDArray[np.float64]]] = field(default_factory=list)

    def mesh(self) -> Mesh:
        return Mesh(np.asarray(self.vertices).reshape(-1, 3), np.asarray(self.faces).reshape(-1, 3))


def read_3mf(data: bytes) -> Mesh:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        package = _Package(archive)
        waiting, instances = [((package.root(), _BUILD), np.eye(4))], 0
        transforms = defaultdict(list)
        while waiting:
            key, transform = waiting.pop()
            transforms[key].append(transform)
            components = package.find(key).components
            instances += len(components)
            check_counts(instances=instances)  # also ends a cycle
            waiting.extend((child, transform @ matrix) for child, matrix in components)
        return join([(package.find(key).mesh(), placed) for key, placed in transforms.items()])


class _Package:
    """The objects of an archive, whose parts are parsed when first used."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {_part_name(member.filename): member for member in archive.infolist()}
        self._parts: dict[str, dict[str, _Object]] = {}
        self._bytes = self._triangles = self._vertices = self._instances = 0

    def root(self) -> str:
        targets = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            if attributes.get("Type", "").endswith("/3dmodel"):
                targets.append(_part_name(attributes["Target"]))

        if "_rels/.rels" in self._members:
            self._parse("_rels/.rels", start)
        return targets[0] if targets else "3d/3dmodel.model"

    def find(self, key: _Key) -> _Object:
        part, name = key
        if part not in self._parts:
            self._parts[part] = self._read_objects(part)
        return self._parts[part][name]

    def _read_objects(self, part: str) -> dict[str, _Object]:
        objects = {_BUILD: _Object()}
        current = _Object()

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal current
            namespace, _, name = tag.rpartition(" ")
            if namespace and "/core/" not in namespace:
                return
            if name == "triangle":
                self._triangles += 1
                current.faces.extend((int(attributes["v1"]), int(attributes["v2"]), int(attributes["v3"])))
            elif name == "vertex":
                self._vertices += 1
                current.vertices.extend((float(attributes["x"]), float(attributes["y"]), float(attributes["z"])))
            elif name == "object":
                self._instances += 1
                current = objects[attributes["id"]] = _Object()
            elif name in ("component", "item"):
                self._instances += 1
                key = (_part_name(attributes[_PATH]) if _PATH in attributes else part, attributes["objectid"])
                matrix = np.eye(4)
                if "transform" in attributes:
                    matrix[:3] = np.array(attributes["transform"].split(maxsplit=12), float).reshape(4, 3).T
                (current if name == "component" else objects[_BUILD]).components.append((key, matrix))

        self._parse(part, start)
        return objects

    def _parse(self, part: str, start: Callable[[str, dict[str, str]], None]) -> None:
        self._bytes += self._members[part].file_size
        check_bytes(self._bytes)
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler = start
        parser.StartDoctypeDeclHandler = _refuse_doctype
        with self._archive.open(self._members[part]) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                parser.Parse(chunk)
                check_counts(triangles=self._triangles, vertices=self._vertices, instances=self._instances)
        parser.Parse(b"", True)


def _part_name(path: str) -> str:
    return unquote(path).lstrip("/").lower()


def _refuse_doctype(*_: object) -> None:
    raise ValueError("a document type declaration, which 3MF forbids")
