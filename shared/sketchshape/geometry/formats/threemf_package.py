"""A 3MF's objects, streamed. trimesh keeps the whole XML tree and expands components without a bound."""

import zipfile
from array import array
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.errors import InputError
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.limits import MAX_ATTACHED_BYTES, check_bytes, check_counts
from sketchshape.geometry.formats.threemf_materials import Coat, Materials

BUILD = ""  # the id under which a part's build items are kept
_CHUNK_BYTES = 1 << 20
_PATH = "http://schemas.microsoft.com/3dmanufacturing/production/2015/06 path"
_MILLIMETRES = {"micron": 0.001, "millimeter": 1, "centimeter": 10, "inch": 25.4, "foot": 304.8, "meter": 1000}
# Production and materials are read, and the others leave the geometry as it is.
_HARMLESS_EXTENSIONS = ("/production/", "/material/", "/trianglesets/", "slic3r", "bambulab", "ultimaker")

Key = tuple[str, str]  # the part of the archive, and the object's id in it
Start = Callable[[str, dict[str, str]], None]


@dataclass
class Object:
    kind: str = "model"
    name: str = ""
    vertices: "array[float]" = field(default_factory=lambda: array("d"))
    faces: "array[int]" = field(default_factory=lambda: array("q"))
    components: list[tuple[Key, NDArray[np.float64]]] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    coat: Coat = field(default_factory=Coat)

    def mesh(self) -> Mesh:
        return Mesh(np.asarray(self.vertices).reshape(-1, 3), np.asarray(self.faces).reshape(-1, 3))


class Package:
    """The objects of an archive, whose parts are parsed when first used."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.members = {_part_name(member.filename): member for member in archive.infolist()}
        self._parts: dict[str, dict[str, Object]] = {}
        self._bytes = self._triangles = self._vertices = self._instances = 0
        self._units: dict[str, str] = {}
        self.materials: dict[str, Materials] = {}  # by part
        self.root = self._find_root()

    @property
    def millimetres(self) -> float:
        self.find((self.root, BUILD))
        return _MILLIMETRES[self._units.get(self.root, "millimeter")]

    def find(self, key: Key) -> Object:
        part, name = key
        if part not in self._parts:
            self._parts[part] = self._read_objects(part)
        return self._parts[part][name]

    def parse(self, part: str, start: Start, parser: "expat.XMLParserType | None" = None) -> None:
        self._bytes += self.members[part].file_size
        check_bytes(self._bytes)
        parser = parser or expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler = start
        parser.StartDoctypeDeclHandler = _refuse_doctype
        with self._archive.open(self.members[part]) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                parser.Parse(chunk)
                check_counts(triangles=self._triangles, vertices=self._vertices, instances=self._instances)
        parser.Parse(b"", True)

    def _picture(self, path: str) -> bytes | None:
        member = self.members.get(_part_name(path))
        return self._archive.read(member) if member and member.file_size <= MAX_ATTACHED_BYTES else None

    def _find_root(self) -> str:
        targets = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            if attributes.get("Type", "").endswith("/3dmodel"):
                targets.append(_part_name(attributes["Target"]))

        if "_rels/.rels" in self.members:
            self.parse("_rels/.rels", start)
        return targets[0] if targets else "3d/3dmodel.model"

    def _read_objects(self, part: str) -> dict[str, Object]:
        objects = {BUILD: (current := Object())}  # so the model's own metadata is the build's
        namespaces: dict[str, str] = {}
        materials = self.materials[part] = Materials(self._picture)
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartNamespaceDeclHandler = namespaces.__setitem__

        def keep_text(name: str) -> None:
            def add(text: str) -> None:
                current.metadata[name] = (current.metadata.get(name, "") + text)[:1000]

            def end(_: str) -> None:
                parser.CharacterDataHandler = parser.EndElementHandler = None

            parser.CharacterDataHandler, parser.EndElementHandler = add, end

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal current
            namespace, _, name = tag.rpartition(" ")
            if name in Materials.ELEMENTS:
                self._vertices += 1
                materials.take(name, attributes)
            elif namespace and "/core/" not in namespace:
                return
            elif name == "triangle":
                self._triangles += 1
                if "p1" in attributes:
                    current.coat.take(len(current.faces) // 3, attributes)
                current.faces.extend((int(attributes["v1"]), int(attributes["v2"]), int(attributes["v3"])))
            elif name == "vertex":
                self._vertices += 1
                current.vertices.extend((float(attributes["x"]), float(attributes["y"]), float(attributes["z"])))
            elif name == "object":
                self._instances += 1
                current = objects[attributes["id"]] = Object(
                    attributes.get("type", "model"), attributes.get("name", ""), coat=Coat(attributes)
                )
            elif name in ("component", "item"):
                self._instances += 1
                key = (_part_name(attributes[_PATH]) if _PATH in attributes else part, attributes["objectid"])
                matrix = np.eye(4)
                if "transform" in attributes:
                    matrix[:3] = np.array(attributes["transform"].split(maxsplit=12), float).reshape(4, 3).T
                (current if name == "component" else objects[BUILD]).components.append((key, matrix))
            elif name == "metadata":
                keep_text(attributes.get("name", ""))
            elif name == "build":
                current = Object()
            elif name == "model":
                self._units[part] = attributes.get("unit", "millimeter")
                _check_extensions(attributes.get("requiredextensions", ""), namespaces)

        self.parse(part, start, parser)
        return objects


def _check_extensions(prefixes: str, namespaces: Mapping[str, str]) -> None:
    for extension in (namespaces.get(prefix, prefix) for prefix in prefixes.split()):
        if not any(known in extension for known in _HARMLESS_EXTENSIONS):
            raise InputError(f"it requires the 3MF extension {extension[:100]}, which is not read; export it as a mesh")


def _part_name(path: str) -> str:
    return unquote(path).lstrip("/").lower()


def _refuse_doctype(*_: object) -> None:
    raise ValueError("a document type declaration, which 3MF forbids")
