"""The database's tables: what a record puts in them, and how a filter reads as SQL."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePosixPath
from sqlite3 import Connection
from typing import Any

from sketchshape.api.filters import ANY_PAIR, Filter, Lookup, Order
from sketchshape.api.records import Record
from sketchshape.catalog.layout import encode_record, is_live
from sketchshape.catalog.names import search_terms, searchable_text
from sketchshape.geometry.signatures import LENGTH, STEP, Survey

FILE = "entries-6.sqlite"  # give it a new number with each change to the tables
NUMBERS = [f"n{place}" for place in range(LENGTH)]
PIECE = f"whole, {', '.join(NUMBERS)}, slot"  # a signature is in whole steps, which take a quarter of the room
# A row of `labels` is a tag, a word, a folder or one of its ancestors, or whatever else an entry is looked up by.
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS records (slot TEXT PRIMARY KEY, version TEXT, record BLOB);
CREATE TABLE IF NOT EXISTS entries (
    slot TEXT PRIMARY KEY, title BLOB, path BLOB, triangles INTEGER, longest REAL, units TEXT, text TEXT);
CREATE INDEX IF NOT EXISTS by_title ON entries (title, slot);
CREATE TABLE IF NOT EXISTS labels (kind TEXT, value BLOB, slot TEXT, PRIMARY KEY (kind, value, slot)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_labelled ON labels (slot);
CREATE TABLE IF NOT EXISTS pieces ({PIECE}, PRIMARY KEY ({PIECE})) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_holder ON pieces (slot);
CREATE TABLE IF NOT EXISTS verdicts (pair TEXT PRIMARY KEY, same TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS events (key TEXT, place INTEGER, id BLOB, event TEXT, PRIMARY KEY (key, place));
CREATE INDEX IF NOT EXISTS by_entry ON events (id, key, place);
CREATE TABLE IF NOT EXISTS applied (number INTEGER, token TEXT);
"""
# Where no folder has a path from the top, it means those whose paths end so, as in an entry's name.
INNER_LEVELS = 4
FOLDERS = """kind IN ('folder', 'inner') AND (kind = 'folder' OR NOT EXISTS (
    SELECT 1 FROM labels AS top WHERE top.kind = 'folder' AND top.value = labels.value AND top.slot < 'g'))"""
# The plus sign keeps SQLite from taking the slots' index where another gives the order.
SHELVES = {"library": "+slot < 'g'", "trash": "slot GLOB 't*'", "anywhere": "1"}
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
    entry, title, folder = record.entry, record.entry.title, PurePosixPath(record.entry.folder)
    folders = [each for each in [folder, *folder.parents] if each.name]
    database.execute("INSERT INTO records VALUES (?, ?, ?)", [slot, version, encode_record(record)])
    ordered = _sort_key(title), _sort_key(f"{folder}/\0{title}"), entry.triangles, entry.size and max(entry.size)
    known = entry.units or "none", searchable_text(record)
    database.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", [slot, *ordered, *known])
    labels = {
        "tag": entry.tags,
        "word": entry.words,
        "colour": entry.colours,
        "waiting": entry.waiting,
        "folder": list(map(str, folders)),
        "inner": [
            "/".join(each.parts[start:]) for each in folders for start in range(1, len(each.parts))[-INNER_LEVELS:]
        ],
        "called": [entry.name, title, record.files[0]],
        "id": [entry.id],
        "source": [entry.source],
        "digest": [entry.digest, record.source_digest],
        "pair": [name for pair in record.pairs for name in (pair.id, ANY_PAIR)],
    }
    rows = ((kind, _label(kind, value), slot) for kind, values in labels.items() for value in values if value)
    database.executemany("INSERT OR IGNORE INTO labels VALUES (?, ?, ?)", rows)
    if record.survey and is_live(slot):
        signatures = enumerate((Survey.decode(record.survey).signatures / STEP).round().astype(int).tolist())
        pieces = ([row == 0, *signature, slot] for row, signature in signatures)
        database.executemany(f"INSERT OR IGNORE INTO pieces VALUES (?, {'?, ' * LENGTH}?)", pieces)


def condition(wanted: Filter) -> tuple[str, list[object]]:
    """On `entries`, with the values for its placeholders."""
    only = Lookup(**vars(wanted))
    tests: list[tuple[str, list[Any]]] = [(SHELVES[only.shelf], [])]

    def labelled(kind: str, values: Iterable[str | None], negation: str = "") -> None:
        if given := [_label(kind, value) for value in values if value]:
            kinds = FOLDERS if kind == "folder" else f"kind = '{kind}'"
            slots = f"SELECT slot FROM labels WHERE {kinds} AND value IN ({', '.join('?' * len(given))})"
            tests.append((f"slot {negation} IN ({slots})", given))

    for kind, each_of, any_of, none_of in [
        ("tag", only.tags, only.any_tags, only.not_tags),
        ("folder", [only.folder], only.any_folders, only.not_folders),
        ("word", [only.word], only.any_words, only.not_words),
        ("colour", [only.colour], only.any_colours, only.not_colours),
        ("waiting", (), only.waiting, ()),
        ("called", [only.called], (), ()),
        ("digest", [only.digest], (), ()),
        ("source", (), only.sources, ()),
        ("id", (), only.ids, ()),
        ("pair", (), only.pairs, ()),
    ]:
        for values in [*zip(each_of), any_of]:
            labelled(kind, values)
        labelled(kind, none_of, "NOT")
    tests += [("instr(text, ?)", [term]) for term in search_terms(only.name or "")]
    tests += [("NOT instr(text, ?)", [term]) for term in search_terms(only.not_name or "")]
    if only.size:
        least, most = only.size
        tests.append(("longest BETWEEN ? AND ?", [float(least or 0), float("inf") if most is None else float(most)]))
    if only.units:
        tests.append(("units = ?", [only.units]))
    return " AND ".join(test for test, _ in tests), [value for _, values in tests for value in values]


def _label(kind: str, value: str) -> bytes:
    """A Mac takes the accents in a file's name apart, and a keyboard does not."""
    return exact(unicodedata.normalize("NFC", value) if kind in ("called", "folder", "inner") else value)


def exact(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _sort_key(name: str) -> bytes:
    """In which M8 comes before M10."""
    return exact(re.sub("[0-9]+", lambda digits: digits[0].zfill(12), name.casefold()))
