"""USD and USDZ, through OpenUSD in a process of its own. A stage may use only the layers that came with it."""

import io
import posixpath
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sketchshape.api.errors import InputError
from sketchshape.geometry.formats import limits
from sketchshape.geometry.formats.scene import Geometry
from sketchshape.geometry.formats.textures import Textures
from sketchshape.system.isolation import isolated

LAYER_SUFFIXES = ".usd", ".usda", ".usdc"


def read_usd(data: bytes, suffix: str, layers: Mapping[str, bytes], textures: Textures) -> Geometry:
    size = len(data) + sum(map(len, layers.values()))
    return isolated(limits.reading_seconds(size), _read, data, suffix, layers, textures)


def layer_names(name: str, data: bytes) -> list[str]:
    """Of those that one layer uses, by their paths from the first layer's folder."""
    paths = {
        path: _joined(name, path) for path in asset_paths(data) if path.lower().endswith((*LAYER_SUFFIXES, ".usdz"))
    }
    if outside := next((path for path, joined in paths.items() if _leads_outside(joined)), None):
        raise InputError(f"its layer {outside[:100]} is outside its folder; move it there, or export one .usdz file")
    return sorted(paths.values())


def asset_paths(data: bytes) -> list[str]:
    """Of a layer's layers and textures, as it has them."""
    if data.startswith(b"PK") or (data.startswith(b"#usda") and b"@" not in data):
        return []
    return isolated(limits.reading_seconds(len(data)), _asset_paths, data)


def _joined(layer: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(layer), path.replace("\\", "/")))


def _leads_outside(path: str) -> bool:
    return path.startswith("/") or path.split("/")[0] in ("..", ".") or ":" in path or "\0" in path


def _asset_paths(data: bytes) -> list[str]:
    from pxr import Sdf, Tf, UsdUtils

    paths = set[str]()

    def note(path: str) -> str:
        paths.add(path)
        return path

    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "layer.usd")).write_bytes(data)
        try:
            UsdUtils.ModifyAssetPaths(Sdf.Layer.FindOrOpen(str(file)), note)
        except Tf.ErrorException:
            raise ValueError("a layer cannot be parsed") from None
    return sorted(paths)


def _read(data: bytes, suffix: str, layers: Mapping[str, bytes], textures: Textures) -> Geometry:
    from pxr import Sdf, Tf, Usd, UsdUtils

    from sketchshape.geometry.formats.usd_stage import read_stage

    files = dict(_members(data) if suffix == ".usdz" else [("first layer.usd", data), *layers.items()])
    with tempfile.TemporaryDirectory() as folder:
        # They are saved by number, and each path is rewritten, so that no path in a layer is ever followed.
        saved, opened, missing = dict[str, str](), list[Any](), list[str]()

        def open_layer(name: str) -> str:
            if name not in saved:
                if files[name].startswith(b"PK"):
                    members = [(f"{name}/{inner}", its) for inner, its in _members(files[name])]
                    files.update(members)
                    limits.check_bytes(sum(map(len, files.values())))
                    saved[name] = open_layer(members[0][0])
                else:
                    Path(saved.setdefault(name, f"{folder}/{len(saved)}.usd")).write_bytes(files[name])
                    opened.append(layer := Sdf.Layer.FindOrOpen(saved[name]))
                    UsdUtils.ModifyAssetPaths(layer, lambda path: follow(name, path))
            return saved[name]

        def follow(layer: str, path: str) -> str:
            if not (name := _joined(layer, path)).lower().endswith((*LAYER_SUFFIXES, ".usdz")):
                pictures.append((path, layer))
                return f"{folder}/{len(pictures) - 1}.picture"
            if name not in files:
                missing.append(path)
            return open_layer(name) if name in files else ""

        def picture(path: str) -> bytes | None:
            reference, layer = pictures[int(Path(path).stem)]
            return textures.of(files.get(_joined(layer, reference))) or textures.named(
                reference, posixpath.dirname(layer)
            )

        pictures: list[tuple[str, str]] = []
        try:
            first = open_layer(next(iter(files)))
            if missing:
                raise InputError(f"its layer {missing[0][:100]} is missing; supply it too, or export one .usdz file")
            if (stage := Usd.Stage.Open(first)).GetCompositionErrors():
                raise InputError("a part of it refers to something that is not there; export it flattened")
            return replace(read_stage(stage, picture), about=dict(stage.GetRootLayer().customLayerData))
        except Tf.ErrorException:
            raise ValueError("a layer cannot be parsed") from None


def _members(package: bytes) -> Iterator[tuple[str, bytes]]:
    """The first is the root layer."""
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        limits.check_limit(len(members), limits.MAX_ARCHIVE_FILES, "files")
        limits.check_bytes(sum(member.file_size for member in members))
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("a member is compressed")
            with archive.open(member) as stream:
                yield posixpath.normpath(member.filename), stream.read(member.file_size)
