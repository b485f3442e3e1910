"""Ground truth: JSON in the layout of Revisiting Oxford and Paris, or a CSV of each sketch's right files."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, NonNegativeInt, ValidationError, model_validator

from sketchshape.api.errors import InputError


class _Query(BaseModel):
    easy: list[NonNegativeInt] = []
    hard: list[NonNegativeInt] = []
    junk: list[NonNegativeInt] = []


class _File(BaseModel):
    imlist: list[str]
    qimlist: list[str]
    gnd: list[_Query]

    @model_validator(mode="after")
    def _lists_agree(self) -> Self:
        if len(self.gnd) != len(self.qimlist):
            raise ValueError(f"gnd has {len(self.gnd)} entries for the {len(self.qimlist)} of qimlist")
        if max((n for q in self.gnd for n in (*q.easy, *q.hard, *q.junk)), default=-1) >= len(self.imlist):
            raise ValueError(f"gnd counts from 0, so its numbers must be below imlist's length, {len(self.imlist)}")
        if not any(query.easy or query.hard for query in self.gnd):
            raise ValueError("no query has an easy or a hard item")
        return self


@dataclass(frozen=True)
class Truth:
    query: Path
    easy: list[Path]
    hard: list[Path]
    junk: list[Path]
    kind: str = ""  # of the query, by which results are told apart


def read_ground_truth(path: Path, gallery: Sequence[Path], queries: Sequence[Path]) -> list[Truth]:
    """`gallery` and `queries` are the files that its names may mean."""
    if path.suffix.lower() == ".csv":
        return _read_table(path, gallery, queries)
    try:
        file = _File.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(": ".join(filter(None, [str(path), ".".join(map(str, first["loc"])), first["msg"]]))) from None
    items, asked = _resolve(file.imlist, gallery, path), _resolve(file.qimlist, queries, path)
    return [
        Truth(query, [items[n] for n in truth.easy], [items[n] for n in truth.hard], [items[n] for n in truth.junk])
        for query, truth in zip(asked, file.gnd, strict=True)
    ]


def _read_table(path: Path, gallery: Sequence[Path], queries: Sequence[Path]) -> list[Truth]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = list(csv.DictReader(file))
    if not rows or not all(row.get("sketch") and row.get("files") for row in rows):
        raise InputError(f"{path} needs the columns sketch and files in each row, with | between a sketch's files")
    asked = _resolve([row["sketch"] for row in rows], queries, path)
    right = (_resolve(row["files"].split("|"), gallery, path) for row in rows)
    return [
        Truth(query, files, [], [], row.get("kind") or "") for query, files, row in zip(asked, right, rows, strict=True)
    ]


def _resolve(names: Sequence[str], files: Sequence[Path], source: Path) -> list[Path]:
    """A name is the end of one file's path, with or without its suffix."""
    endings = defaultdict(list)
    for file in files:
        for parts in (file.parts, file.with_suffix("").parts):
            for start in range(len(parts)):
                endings["/".join(parts[start:])].append(file)
    found = [endings[name.replace("\\", "/")] for name in names]
    for name, meant in zip(names, found, strict=True):
        if not meant:
            raise InputError(f"{source} names {name!r}, but there is no such file; check the folders")
        if len(meant) > 1:
            raise InputError(f"{source} names {name!r}, which may be {meant[0]} or {meant[1]}; give more of its path")
    return [meant[0] for meant in found]
