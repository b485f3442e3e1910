"""Model-drawn engineering drawings of some small parts, made without the program that composes the reader's pages."""

import io

import ezdxf
import numpy as np
import resvg_py
from PIL import Image

from sketchshape.geometry.files import as_ply
from sketchshape.geometry.mesh import normalise
from sketchshape.sketches.svg import plain_font
from sketchshape_training.data.solids import circle, extruded, joined, placed, rectangle, revolved

ELL = np.array([[0, 0], [60, 0], [60, 12], [12, 12], [12, 45], [0, 45]])
HOLES = [circle(12), *(circle(4, (x, y)) for x in (-30, 30) for y in (-15, 15))]
PARTS = {
    "plate": extruded(rectangle(80, 50), 10, HOLES),
    "thick plate": extruded(rectangle(80, 50), 45, HOLES),
    "blank": extruded(rectangle(80, 50), 10),
    "angle": extruded(ELL, 30),
    # These three are alike from outside, but for their ends.
    "stepped bush": revolved([(8, 0), (25, 0), (25, 70), (18, 70), (18, 30), (8, 30)]),
    "plain bush": revolved([(8, 0), (25, 0), (25, 70), (8, 70)]),
    "cup": revolved([(0, 0), (25, 0), (25, 70), (18, 70), (18, 8), (0, 8)]),
    "flange": joined(
        [extruded(circle(40), 8, [circle(10)]), placed(extruded(circle(18), 25, [circle(10)]), (0, 0, 8))]
    ),
}


def add_parts(library):
    for name, mesh in PARTS.items():
        library.upload("part.ply", as_ply(normalise(mesh)).data, id=name, up="z")
    return library


def _svg(body, width=200, height=140):
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="Arial" font-size="4">
    <defs><marker id="a" markerWidth="14" markerHeight="6" refX="14" refY="3" orient="auto-start-reverse">
    <path d="M0 0L14 3L0 6z"/></marker>
    <pattern id="h" width="3" height="3" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">
    <path d="M1 0V3" stroke="black" stroke-width=".25"/></pattern></defs>
    <g fill="none" stroke="black" stroke-width=".6">{body}</g></svg>""".encode()


def _text(words, x, y):
    return f'<text x="{x}" y="{y}" fill="black" stroke="none" text-anchor="middle">{words}</text>'


def _thin(path, more=""):
    return f'<path d="{path}" stroke-width=".22" {more}/>'


def _dimension(x, y, across, down, away):
    """From a point, level or upright, with its line that far to the right or below."""
    dx, dy = (0, away) if across else (away, 0)
    arrows = 'marker-start="url(#a)" marker-end="url(#a)"'
    ends = _thin(f"M{x} {y}l{1.15 * dx} {1.15 * dy}M{x + across} {y + down}l{1.15 * dx} {1.15 * dy}")
    figure = _text(across or down, x + dx + (across / 2 or 4), y + dy + (down / 2 or -1))
    return ends + _thin(f"M{x + dx} {y + dy}l{across} {down}", arrows) + figure


def _centre(path):
    return _thin(path, 'stroke-dasharray="6 1 1 1"')


def _front(x, y, notation=True):
    small = "".join(f'<circle cx="{x + a}" cy="{y + b}" r="4"/>' for a in (10, 70) for b in (10, 40))
    lines = f'<rect x="{x}" y="{y}" width="80" height="50"/><circle cx="{x + 40}" cy="{y + 25}" r="12"/>{small}'
    marks = _dimension(x, y, 80, 0, -16) + _dimension(x + 10, y + 10, 60, 0, -18) + _dimension(x, y, 0, 50, -14)
    return lines + notation * (marks + _centre(f"M{x - 4} {y + 25}h88M{x + 40} {y - 4}v58"))


def clean_plate():
    return _svg(_front(60, 45, notation=False))


def dimensioned_plate():
    return _svg(_front(60, 45) + _thin("M133 87l16 16h20") + _text("4× Ø8 THRU", 160, 102))


def plate_sheet(thickness):
    """A front, a side and a top, in a frame with a title block."""
    dashed, t = 'stroke-dasharray="2 1"', thickness
    side = f'<rect x="165" y="35" width="{t}" height="50"/>' + _thin(f"M165 48h{t}M165 72h{t}", dashed)
    top = f'<rect x="45" y="110" width="80" height="{t}"/>' + _thin(f"M73 110v{t}M97 110v{t}", dashed)
    frame = '<path d="M6 6H291V204H6zM181 204V174H291M181 189H291M236 174V204"/>'
    title = _text("PLATE", 208, 183) + _text("SCALE 1:1", 263, 183) + _text("STEEL", 208, 198) + _text("A4", 263, 198)
    return _svg(_front(45, 35) + side + _dimension(165, 35, t, 0, -10) + top + frame + title, 297, 210)


def bush_section():
    walls = '<path fill="url(#h)" d="M60 40h70v7h-40v10h-30zM60 90h70v-7h-40v-10h-30z"/>'
    behind = '<path d="M60 57v16M90 57v16M130 47v36"/>'
    marks = _centre("M54 65h82") + _dimension(60, 40, 70, 0, -12) + _dimension(130, 40, 0, 50, 14)
    return _svg(walls + behind + marks + _text("SECTION A-A", 95, 104))


def many_views():
    return _svg("".join(_front(30 + 125 * x, 30 + 95 * y) for x in range(4) for y in range(4)), 520, 390)


def text_page():
    notes = "".join(_text(f"{n}. BREAK ALL SHARP EDGES AND REMOVE BURRS", 100, 20 + 9 * n) for n in range(1, 9))
    return _svg(notes + '<path d="M6 6H194V134H6zM6 118H194M100 118V134"/>' + _text("NOTES", 50, 128))


def printed(svg):
    fonts = {"font_files": [str(plain_font())], "skip_system_fonts": True}
    png = resvg_py.svg_to_bytes(svg.decode().replace("Arial", "DejaVu Sans"), background="white", width=1400, **fonts)
    return Image.open(io.BytesIO(png)).convert("RGB")


def pdf_of(*svgs):
    first, *others = map(printed, svgs)
    first.save(file := io.BytesIO(), "PDF", save_all=True, append_images=others, quality=90)
    return file.getvalue()


def angle_dxf(is_binary=False):
    """In two views, of which one is a block, with real dimensions."""
    document = ezdxf.new(setup=["linetypes", "dimstyles", "styles"])
    space, side = document.modelspace(), document.blocks.new("side")
    space.add_lwpolyline(ELL.tolist(), close=True, dxfattribs={"lineweight": 50})
    side.add_lwpolyline([(0, 0), (30, 0), (30, 45), (0, 45)], close=True, dxfattribs={"lineweight": 50})
    side.add_line((0, 12), (30, 12), dxfattribs={"lineweight": 50})
    space.add_blockref("side", (90, 0))
    space.add_linear_dim((0, -12), (0, 0), (60, 0)).render()
    space.add_text("ANGLE", height=5).set_placement((30, 60))
    document.write(file := io.BytesIO() if is_binary else io.StringIO(), "bin" if is_binary else "asc")
    return file.getvalue() if is_binary else file.getvalue().encode()
