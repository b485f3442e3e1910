"""A glTF's base colours: factors, textures and the vertices' own."""

import base64
from functools import cache
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from sketchshape.api.shapes import Paint
from sketchshape.geometry.formats.gltf_accessors import Accessors
from sketchshape.geometry.formats.gltf_container import Json
from sketchshape.geometry.formats.textures import Textures, unless_damaged
from sketchshape.geometry.paint import from_linear, levels, textured, tinted


class Materials:
    def __init__(self, document: Json, accessors: Accessors, textures: Textures) -> None:
        self._document, self._accessors, self._textures = document, accessors, textures
        self._picture = cache(self._read_picture)

    @unless_damaged
    def paint(self, primitive: Json, faces: NDArray[np.integer]) -> Paint | None:
        material = self._document["materials"][primitive["material"]] if "material" in primitive else {}
        older = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
        base = material.get("pbrMetallicRoughness", {})
        factor = older.get("diffuseFactor", base.get("baseColorFactor"))
        use, attributes = older.get("diffuseTexture", base.get("baseColorTexture")), primitive["attributes"]
        light = np.array((factor or [1, 1, 1])[:3], np.float32)
        if "COLOR_0" in attributes:
            light = light * self._accessors.attribute(primitive, "COLOR_0")[faces, :3]
        if use and (picture := self._picture(use["index"])):
            transform = use.get("extensions", {}).get("KHR_texture_transform", {})
            if (name := f"TEXCOORD_{transform.get('texCoord', use.get('texCoord', 0))}") in attributes:
                places = _transformed(self._accessors.attribute(primitive, name, "VEC2"), transform)
                return textured(len(faces), from_linear(light), [picture], places[faces])
        # White is what a file has that says nothing, and many exporters write it out for every vertex.
        is_said = (factor and not use) or light.min() < 1
        return tinted(levels(from_linear(light)), len(faces)) if is_said else None

    def _read_picture(self, index: int) -> bytes | None:
        texture = self._document["textures"][index]
        source = texture.get("source", texture.get("extensions", {}).get("EXT_texture_webp", {}).get("source"))
        image = {} if source is None else self._document["images"][source]
        if "bufferView" in image:
            return self._textures.of(bytes(self._accessors.view(image["bufferView"])))
        if (uri := image.get("uri", "")).startswith("data:"):
            return self._textures.of(base64.b64decode(uri.partition(",")[2]))
        return self._textures.named(unquote(uri))


def _transformed(places: NDArray[Any], transform: Json) -> NDArray[np.floating]:
    cosine, sine = np.cos(angle := transform.get("rotation", 0)), np.sin(angle)
    turned = places * np.array(transform.get("scale", (1, 1))) @ np.array([[cosine, -sine], [sine, cosine]])
    return turned + np.array(transform.get("offset", (0, 0)))
