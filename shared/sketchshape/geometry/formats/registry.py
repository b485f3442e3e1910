"""The formats, by suffix: those that are read, and those that are only recognised."""

from sketchshape.api.files import MeshFile
from sketchshape.geometry.formats.fbx import read_fbx
from sketchshape.geometry.formats.gltf import read_gltf
from sketchshape.geometry.formats.native import read_cad, read_collada
from sketchshape.geometry.formats.obj import read_obj
from sketchshape.geometry.formats.off import read_off
from sketchshape.geometry.formats.ply import read_ply
from sketchshape.geometry.formats.scene import Geometry
from sketchshape.geometry.formats.stl import read_stl
from sketchshape.geometry.formats.textures import Textures
from sketchshape.geometry.formats.threemf import read_3mf
from sketchshape.geometry.formats.usd import LAYER_SUFFIXES, read_usd

_CAD = {".step": "step", ".stp": "step", ".stpz": "step", ".iges": "iges", ".igs": "iges"}
GLTF_SUFFIXES, USD_SUFFIXES = (".gltf", ".glb", ".vrm"), (*LAYER_SUFFIXES, ".usdz")
UNPAINTED_SUFFIXES = frozenset({".off", ".stl"})
UNITLESS_SUFFIXES = UNPAINTED_SUFFIXES | {".obj", ".ply"}  # they have no up axis either
# These always hold a surface. The others are also used for animations, drawings and data.
SURFACE_SUFFIXES = UNITLESS_SUFFIXES | {*GLTF_SUFFIXES, ".3mf"}
MESH_SUFFIXES = SURFACE_SUFFIXES | {*_CAD, *USD_SUFFIXES, ".fbx", ".dae"}

_WAYS_OUT = {
    "export it as STEP or STL": """
        3dm 3dxml catpart catproduct dwg dxf f3d f3z fcstd iam ifc ipt jt par prt rfa rvt sab sat scad scdoc shapr
        sldasm sldprt x_b x_t brep amf""",
    "export it as glTF or OBJ": """
        3ds abc bbmodel blend c4d ifczip kmz lwo lxo ma max mb md2 md5mesh pmx skp uasset vox
        vrml wrl x3d zae zpr ztl""",
    "unpack it, or pack it as ZIP": "bz2 gz tar tgz unitypackage xz zst",
}
UNREAD_SUFFIXES = {f".{name}": way_out for way_out, names in _WAYS_OUT.items() for name in names.split()}


def suffix_of(name: str) -> str:
    """That of a model's format, even if it is in gzip."""
    stem, dot, suffix = name.lower().rpartition(".")
    inner = "." + stem.rpartition(".")[2]
    return inner if suffix == "gz" and "." in stem and inner in MESH_SUFFIXES else dot and dot + suffix


def read_format(file: MeshFile, plate: int | None) -> Geometry:
    """Of a file that is unpacked."""
    data, textures = file.data, Textures(file.attachments)
    match suffix := suffix_of(file.name):
        case ".stl":
            return read_stl(data)
        case ".off":
            return Geometry(read_off(data))
        case ".ply":
            return Geometry(read_ply(data, textures))
        case ".obj":
            return read_obj(data, textures)
        case ".3mf":
            return read_3mf(data, plate, textures)
        case ".fbx":
            return read_fbx(data, textures)
        case ".dae":
            return read_collada(data, textures)
    if suffix in GLTF_SUFFIXES:
        return read_gltf(data, file.side_files, textures)
    return read_usd(data, suffix, file.side_files, textures) if suffix in USD_SUFFIXES else read_cad(data, _CAD[suffix])
