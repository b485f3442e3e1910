"""Whether two entries of one shape differ in paint."""

from sketchshape.api.errors import DamagedError, InputError
from sketchshape.api.records import Record, hashed
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.geometry.formats.registry import UNPAINTED_SUFFIXES, suffix_of
from sketchshape.geometry.loading import load_mesh
from sketchshape.geometry.mesh import decode_mesh
from sketchshape.geometry.palettes import PaintSignature, is_same_paint, paint_signature

DIFFERENT, UNKNOWN = "differs in paint", "paint unknown"
CACHED_SIGNATURES = 64


class Paints:
    """Of one library's entries. The database remembers each verdict."""

    def __init__(self, database: CatalogDatabase) -> None:
        self.database, self.catalog = database, database.catalog
        self._signatures: dict[str, PaintSignature | None] = {}

    def difference(self, first: Record, second: Record) -> str:
        """Nothing if they agree, or if one is in a format that has no say in it."""
        if any(suffix_of(record.files[0]) in UNPAINTED_SUFFIXES for record in (first, second)):
            return ""
        if _identity(first) == _identity(second) or first.paint == second.paint == "":
            return ""

        def judge() -> str | None:
            try:
                one, other = map(self._signature, (first, second))
            except (DamagedError, InputError):
                return None
            return "" if (is_same_paint(one, other) if one and other else one is other) else DIFFERENT

        verdict = self.database.verdict(hashed(repr(sorted(map(_identity, (first, second))))), judge)
        return UNKNOWN if verdict is None else verdict

    def _signature(self, record: Record) -> PaintSignature | None:
        """An entry from before paint was read has its file read now."""
        if (key := _identity(record)) not in self._signatures:
            if record.paint is not None:
                mesh = decode_mesh(form) if (form := self.catalog.painted_form(record)) else None
            elif record.linked:
                raise InputError("the library has no copy of its file")
            else:
                mesh = load_mesh(self.catalog.original(record), record.entry.plate).painted
            if len(self._signatures) >= CACHED_SIGNATURES:
                self._signatures.clear()
            self._signatures[key] = paint_signature(mesh) if mesh else None
        return self._signatures[key]


def _identity(record: Record) -> str:
    return record.paint or repr([record.content, record.present_attachments])
