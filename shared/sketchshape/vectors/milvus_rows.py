"""Rows as Milvus holds them: a collection of entries by kind, and one for each other channel that is searched."""

import base64
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from sketchshape.api.limits import MAX_ID_BYTES, MAX_TAGS
from sketchshape.api.options import KIND
from sketchshape.api.records import hashed
from sketchshape.api.shapes import shape_called
from sketchshape.catalog.features import Features
from sketchshape.vectors.interface import Vectors
from sketchshape.vectors.rows import IndexLayout, Neighbour, Row

if TYPE_CHECKING:
    from pymilvus import CollectionSchema, MilvusClient

Fields = dict[str, Any]
CACHED_ROWS = 4096
SAME_VIEW = 0.99  # a cosine
HASH_LENGTH, LONGEST_TEXT = 32, 65535
NEIGHBOUR_FIELDS = ["revision", "entry_id", "semantic_base64"]

# `semantic_base64` is the vector again, in half precision: Milvus Lite returns a vector one Python float at a time.
ENTRY_TEXTS = {"revision": HASH_LENGTH, "entry_id": MAX_ID_BYTES, "shape": 4 * HASH_LENGTH}
ENTRY_TEXTS["semantic_base64"] = LONGEST_TEXT
VIEW_TEXTS = {"slot": HASH_LENGTH}


def entry_texts(layout: IndexLayout) -> dict[str, int]:
    return ENTRY_TEXTS | {f"{name}_features": LONGEST_TEXT for name in layout if name != KIND}


def schema(milvus: "MilvusClient", dimensions: int, texts: dict[str, int]) -> "CollectionSchema":
    """A key, a vector and tags, and then text fields of these lengths."""
    from pymilvus import DataType

    text, fields = DataType.VARCHAR, milvus.create_schema()
    fields.add_field("key", text, is_primary=True, max_length=2 * HASH_LENGTH)
    fields.add_field("vector", DataType.FLOAT_VECTOR, dim=dimensions)
    fields.add_field("tags", DataType.ARRAY, element_type=text, max_capacity=MAX_TAGS, max_length=HASH_LENGTH)
    for name, length in texts.items():
        fields.add_field(name, text, max_length=length)
    return fields


def entry_fields(slot: str, row: Row, layout: IndexLayout) -> Fields:
    encoded = {name: base64.b64encode(each.encode()).decode() for name, each in row.features.items() if name != KIND}
    return {f"{name}_features": encoded.get(name, "") for name in layout if name != KIND} | {
        "key": slot,
        "vector": row.semantic,
        "tags": list(map(hashed, row.tags)),
        "revision": row.revision,
        "entry_id": row.id,
        "semantic_base64": base64.b64encode(row.semantic.astype("<f2").tobytes()).decode(),
        "shape": row.shape.name,
    }


def view_keys(slot: str, views: int) -> list[str]:
    return [f"{slot}.{view}" for view in range(views)]


def view_fields(slot: str, row: Row, channel: str) -> list[Fields]:
    """A row for each vector. Equal ones, of which a symmetric shape has many, are there once."""
    if channel not in row.features:
        return []
    vectors, tags = row.features[channel].vectors, list(map(hashed, row.tags))
    distinct = vectors[~np.tril(vectors @ vectors.T > SAME_VIEW, -1).any(axis=1)]
    pairs = zip(view_keys(slot, len(distinct)), distinct, strict=True)
    return [{"key": key, "vector": vector, "tags": tags, "slot": slot} for key, vector in pairs]


@lru_cache(CACHED_ROWS)
def _to_vector(text: str) -> Vectors:
    return np.frombuffer(base64.b64decode(text), "<f2").astype(np.float32)


def to_neighbour(fields: Fields) -> Neighbour:
    return Neighbour(fields["entry_id"], fields["revision"], _to_vector(fields["semantic_base64"]))


def to_row(fields: Fields) -> Row:
    near, texts = (
        to_neighbour(fields),
        {name: its for name, its in fields.items() if name.endswith("_features") and its},
    )
    others = {name.removesuffix("_features"): Features.decode(base64.b64decode(its)) for name, its in texts.items()}
    return Row(near.id, near.revision, shape_called(fields["shape"]), {KIND: Features(near.semantic[None])} | others)
