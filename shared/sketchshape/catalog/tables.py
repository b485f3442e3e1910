"""The register's tables: what an entry puts in them, and how a selection reads as SQL."""

import re
from pathlib import PurePosixPath
from sqlite3 import Connection
from typing import Any

from sketchshape.api.filters import Order, Selection
from sketchshape.catalog.layout import Record, hashed
from sketchshape.catalog.names import search_terms, searchable_text
from sketchshape.geometry.signatures import LENGTH, Survey

FILE = "entries-3.sqlite"  # give it a new number with each change to the tables
NUMBERS = [f"n{place}" for place in range(LENGTH)]
# A row of `labels` is a tag, a word, a folder or one of its ancestors, or a name that the entry is called by.
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS records (slot TEXT PRIMARY KEY, version TEXT, record BLOB);
CREATE TABLE IF NOT EXISTS entries (
    slot TEXT PRIMARY KEY, title BLOB, path BLOB, triangles INTEGER, longest REAL, digest TEXT, source TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS by_title ON entries (title, slot);
CREATE INDEX IF NOT EXISTS by_digest ON entries (digest);
CREATE INDEX IF NOT EXISTS by_source ON entries (source);
CREATE TABLE IF NOT EXISTS labels (kind TEXT, value BLOB, slot TEXT, PRIMARY KEY (kind, value, slot)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_labelled ON labels (slot);
CREATE TABLE IF NOT EXISTS pieces (whole INTEGER, {" REAL, ".join(NUMBERS)} REAL, slot TEXT);
CREATE INDEX IF NOT EXISTS by_signature ON pieces (whole, {", ".join(NUMBERS)}, slot);
CREATE INDEX IF NOT EXISTS by_holder ON pieces (slot);
CREATE TABLE IF NOT EXISTS verdicts (pair TEXT PRIMARY KEY, same INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS applied (number INTEGER, token TEXT);
"""
ORDERS: dict[Order | None, str] = {
    None: "slot",
    "name": "title, slot",
    "folder": "path, slot",
    "largest": "longest DESC, title, slot",
    "smallest": "longest IS NULL, longest, title, slot",
    "triangles": "triangles DESC, title, slot",
}


def replace_rows(database: Connection, slot: str, record: Record | None, version: str | None) -> None:
    for table in ("records", "entries", "labels", "pieces"):
        database.execute(f"DELETE FROM {table} WHERE slot = ?", [slot])
    if record is None:
        return
    entry, title = record.entry, PurePosixPath(record.entry.name).name
    folder = PurePosixPath(record.relative or entry.name).parent
    database.execute("INSERT INTO records VALUES (?, ?, ?)", [slot, version, record.encode()])
    ordered = _sort_key(title), _sort_key(f"{folder}/\0{title}"), entry.triangles, entry.size and max(entry.size)
    known = entry.digest, hashed(entry.source), searchable_text(record)
    database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [slot, *ordered, *known])
    labels = {
        "tag": entry.tags,
        "word": entry.words,
        "folder": [str(each) for each in [folder, *folder.parents] if each.name],
        "called": [entry.name, title, record.files[0]],
    }
    rows = ((kind, exact(value), slot) for kind, values in labels.items() for value in values)
    database.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", rows)
    if record.survey:
        signatures = enumerate(Survey.decode(record.survey).signatures.tolist())
        pieces = ([row == 0, *signature, slot] for row, signature in signatures)
        database.executemany(f"INSERT INTO pieces VALUES (?, {'?, ' * LENGTH}?)", pieces)


def condition(selection: Selection) -> tuple[str, list[object]]:
    """On `entries`, with the values for its placeholders."""
    labels = [("folder", selection.folder), ("word", selection.word), ("called", selection.called)]
    labels += [("tag", tag) for tag in selection.tags]
    labelled = "slot IN (SELECT slot FROM labels WHERE kind = ? AND value = ?)"
    tests: list[tuple[str, list[Any]]] = [(labelled, [kind, exact(value)]) for kind, value in labels if value]
    tests += [("instr(text, ?)", [term]) for term in search_terms(selection.name or "")]
    if selection.size:
        least, most = selection.size
        tests.append(("longest BETWEEN ? AND ?", [float(least or 0), float("inf") if most is None else float(most)]))
    if selection.digest is not None:
        tests.append(("digest = ?", [selection.digest]))
    if selection.sources:
        tests.append((f"source IN ({', '.join('?' * len(selection.sources))})", list(map(hashed, selection.sources))))
    return " AND ".join(test for test, _ in tests) or "1", [value for _, values in tests for value in values]


def exact(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _sort_key(name: str) -> bytes:
    """In which M8 comes before M10."""
    return exact(re.sub("[0-9]+", lambda digits: digits[0].zfill(12), name.casefold()))
