"""Rows as Milvus holds them: a collection of entries by kind, and one for each further channel."""

import base64
from typing import TYPE_CHECKING, Any

import numpy as np

from sketchshape.api.limits import MAX_ID_BYTES
from sketchshape.api.options import KIND
from sketchshape.api.shapes import shape_called
from sketchshape.catalog.features import Features
from sketchshape.vectors.codes import WORDS
from sketchshape.vectors.rows import IndexLayout, Row

if TYPE_CHECKING:
    from pymilvus import CollectionSchema, MilvusClient

Fields = dict[str, Any]
HASH_LENGTH, LONGEST_TEXT = 32, 65535


def entry_texts(layout: IndexLayout) -> dict[str, int]:
    """Their lengths, by name. Kind's vector is a text too, as Milvus Lite returns a vector one float at a time."""
    keys = {"revision": HASH_LENGTH, "entry_id": MAX_ID_BYTES, "shape": 4 * HASH_LENGTH}
    return keys | dict.fromkeys(["codes", *(f"{name}_features" for name in layout)], LONGEST_TEXT)


def schema(milvus: "MilvusClient", dimensions: int, texts: dict[str, int]) -> "CollectionSchema":
    """A key and a vector, and then text fields of these lengths."""
    from pymilvus import DataType

    fields = milvus.create_schema()
    fields.add_field("key", DataType.VARCHAR, is_primary=True, max_length=2 * HASH_LENGTH)
    fields.add_field("vector", DataType.FLOAT_VECTOR, dim=dimensions)
    for name, length in texts.items():
        fields.add_field(name, DataType.VARCHAR, max_length=length)
    return fields


def entry_fields(slot: str, row: Row, layout: IndexLayout) -> Fields:
    short = row.shortened()
    arrays = {"codes": short.codes.tobytes()} | {
        f"{name}_features": its.encode() for name, its in short.features.items()
    }
    texts = dict.fromkeys(entry_texts(layout), "") | {
        name: base64.b64encode(its).decode() for name, its in arrays.items()
    }
    keys = {"key": slot, "revision": row.revision, "entry_id": row.id, "shape": row.shape.name}
    return texts | keys | {"vector": row.semantic}


def mark_fields(key: str, text: str, layout: IndexLayout) -> Fields:
    """Of a row that is no entry, with a text for its id."""
    nowhere = np.zeros(layout[KIND].size, np.float32)
    return dict.fromkeys(entry_texts(layout), "") | {"key": key, "entry_id": text, "vector": nowhere}


def further_keys(slot: str, vectors: int) -> list[str]:
    return [f"{slot}.{number}" for number in range(vectors)]


def further_fields(slot: str, row: Row, channel: str) -> list[Fields]:
    vectors = list(row.features[channel].vectors) if channel in row.features else []
    return [{"key": key, "vector": its} for key, its in zip(further_keys(slot, len(vectors)), vectors, strict=True)]


def to_row(fields: Fields) -> Row:
    """It has codes in place of its views."""
    texts = {name.removesuffix("_features"): its for name, its in fields.items() if name.endswith("_features") and its}
    features = {name: Features.decode(base64.b64decode(its)) for name, its in texts.items()}
    codes = np.frombuffer(base64.b64decode(fields["codes"]), np.uint64).reshape(2, -1, WORDS)
    return Row(fields["entry_id"], fields["revision"], shape_called(fields["shape"]), features, codes)
