"""An entry's model as a slicer wants it: in millimetres, wound outwards, and standing on the bed with Z up."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.sax.saxutils import escape

import numpy as np

from sketchshape.api import limits
from sketchshape.api.errors import InputError
from sketchshape.api.files import MeshFile
from sketchshape.api.options import PrintFormat
from sketchshape.api.records import Record
from sketchshape.api.shapes import Mesh
from sketchshape.geometry.formats.stl import FACET
from sketchshape.geometry.loading import READING, load_mesh
from sketchshape.geometry.mesh import UPRIGHT, turn
from sketchshape.geometry.solids import as_solid

_OPEN_XML, _3MF = "http://schemas.openxmlformats.org/package/2006", "http://schemas.microsoft.com/3dmanufacturing"
_PACKAGE = {
    "[Content_Types].xml": f'<Types xmlns="{_OPEN_XML}/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_OPEN_XML}/relationships">'
    f'<Relationship Id="model" Target="/3D/3dmodel.model" Type="{_3MF}/2013/01/3dmodel"/></Relationships>',
}
_CREDITS = {"author": "Designer", "licence": "LicenseTerms", "copyright": "Copyright", "url": "Description"}
_ROWS = 1 << 16


def for_a_slicer(file: MeshFile, record: Record, format: PrintFormat) -> MeshFile:
    """Numbers without units stay as they are."""
    limits.check_choice("format", format, PrintFormat)
    if not (entry := record.entry).up:
        raise InputError(f"{entry.name} is a photo, and not a model")
    stem = PurePosixPath(file.name.removesuffix(".gz")).stem + f" plate {entry.plate}" * bool(entry.plate)
    with READING:
        loaded = load_mesh(file, entry.plate, record.units)
        mesh = turn(as_solid(loaded.original), np.transpose(UPRIGHT["z"]) @ UPRIGHT[entry.up] @ loaded.straightening)
        mesh = Mesh((mesh.vertices - mesh.vertices.min(axis=0)) * loaded.scale, mesh.faces)
        return MeshFile(f"{stem}.{format}", _stl(mesh) if format == "stl" else _threemf(mesh, record))


def _stl(mesh: Mesh) -> bytes:
    facets = np.zeros(len(mesh.faces), FACET)
    facets["corners"] = corners = mesh.vertices[mesh.faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets["normal"] = normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300)
    return b"sketchshape, in millimetres".ljust(80) + len(facets).to_bytes(4, "little") + facets.tobytes()


def _threemf(mesh: Mesh, record: Record) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in _PACKAGE.items():
            archive.writestr(name, text)
        with archive.open("3D/3dmodel.model", "w") as model:
            model.writelines(text.encode() for text in _model(mesh, record))
    return packed.getvalue()


def _model(mesh: Mesh, record: Record) -> Iterator[str]:
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<model unit="millimeter" xmlns="{_3MF}/core/2015/02">\n'
    about = {"Title": record.entry.title} | {
        _CREDITS[key]: its for key, its in record.entry.credit.items() if key in _CREDITS
    }
    for name, text in about.items():
        yield f'<metadata name="{name}">{escape("".join(filter(str.isprintable, text)))}</metadata>\n'
    yield '<resources><object id="1" type="model"><mesh>'
    for tag, line, rows in [
        ("vertices", '<vertex x="{:.9g}" y="{:.9g}" z="{:.9g}"/>\n', mesh.vertices),
        ("triangles", '<triangle v1="{}" v2="{}" v3="{}"/>\n', mesh.faces),
    ]:
        yield f"<{tag}>\n"
        for start in range(0, len(rows), _ROWS):
            yield "".join(line.format(*row) for row in rows[start : start + _ROWS].tolist())
        yield f"</{tag}>"
    yield '</mesh></object></resources>\n<build><item objectid="1"/></build></model>\n'
