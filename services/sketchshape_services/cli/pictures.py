"""Saving the pictures that commands make. Each says so in its metadata, and replaces no file that does not."""

import io
from pathlib import Path

import typer
from PIL import ExifTags, Image

from sketchshape.system.atomic import write_atomically

MARK = "made by sketchshape"
FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".pdf": "PDF"}


def check_path(path: Path | None) -> Path | None:
    """Refuse before the work is done what could not be saved after it."""
    if path is None:
        return None
    if path.suffix.lower() not in FORMATS:
        raise typer.BadParameter(f"{path} must end in .png, .jpg, .webp or .pdf")
    if not path.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {path.parent}")
    data = path.read_bytes() if path.is_file() else b"?" * path.exists()
    if data and MARK.encode() not in data and MARK.encode("utf-16-be") not in data:
        raise typer.BadParameter(f"{path} exists, and sketchshape did not make it; choose another name, or delete it")
    return path


def save(image: Image.Image, path: Path) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = MARK
    image.save(data := io.BytesIO(), FORMATS[path.suffix.lower()], exif=exif, creator=MARK)
    write_atomically(path, data.getvalue())
