"""The formats, by suffix: those that are read, and those that are only recognised."""

from sketchshape.api.files import MeshFile
from sketchshape.geometry.formats.gltf import read_gltf
from sketchshape.geometry.formats.native import read_cad, read_scene
from sketchshape.geometry.formats.obj import read_obj
from sketchshape.geometry.formats.off import read_off
from sketchshape.geometry.formats.ply import read_ply
from sketchshape.geometry.formats.scene import Geometry
from sketchshape.geometry.formats.stl import read_stl
from sketchshape.geometry.formats.textures import Textures
from sketchshape.geometry.formats.threemf import read_3mf

# These have neither units nor an up axis, and the first have no paint either.
_UNPAINTED, _PAINTED = {".off": read_off, ".stl": read_stl}, {".obj": read_obj, ".ply": read_ply}
_CAD = {".step": "step", ".stp": "step", ".iges": "iges", ".igs": "iges"}
GLTF_SUFFIXES = (".gltf", ".glb")
UNPAINTED_SUFFIXES, UNITLESS_SUFFIXES = frozenset(_UNPAINTED), frozenset({*_UNPAINTED, *_PAINTED})
# These always hold a surface. The others are also used for animations, drawings and data.
SURFACE_SUFFIXES = UNITLESS_SUFFIXES | {*GLTF_SUFFIXES, ".3mf"}
MESH_SUFFIXES = SURFACE_SUFFIXES | {*_CAD, ".fbx", ".dae"}

_WAYS_OUT = {
    "export it as STEP or STL": """
        3dm 3dxml catpart catproduct dwg dxf f3d f3z fcstd iam ifc ipt jt par prt rfa rvt sab sat scad scdoc shapr
        sldasm sldprt stpz x_b x_t brep amf""",
    "export it as glTF or OBJ": """
        3ds abc bbmodel blend c4d ifczip kmz lwo lxo ma max mb md2 md5mesh pmx skp uasset usd usda usdc usdz vox vrm
        vrml wrl x3d zae zpr ztl""",
    "unpack it, or pack it as ZIP": "7z bz2 gz rar tar tgz unitypackage xz zst",
}
UNREAD_SUFFIXES = {f".{name}": way_out for way_out, names in _WAYS_OUT.items() for name in names.split()}


def suffix_of(name: str) -> str:
    return "." + name.rpartition(".")[2].lower() if "." in name else ""


def read_format(file: MeshFile, plate: int | None) -> Geometry:
    suffix, data, textures = suffix_of(file.name), file.data, Textures(file.attachments)
    if suffix in _UNPAINTED:
        return Geometry(_UNPAINTED[suffix](data))
    if suffix in _PAINTED:
        return Geometry(_PAINTED[suffix](data, textures))
    if suffix in GLTF_SUFFIXES:
        return read_gltf(data, file.side_files, textures)
    if suffix in _CAD:
        return read_cad(data, _CAD[suffix])
    return read_3mf(data, plate, textures) if suffix == ".3mf" else read_scene(data, suffix, textures)
