"""A shortcut for Milvus Lite's commonest search.

Whatever the index, Milvus Lite first asks of every row, in Python, whether it is still live. That takes 2 µs a row,
which at 100,000 rows is more than the rest of a query. The shortcut asks only of the rows that the index returns.
It depends on Milvus Lite's internals, so the `serve` extra allows just the version that it is tested with.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.metadata import version
from typing import Any

KNOWN_VERSION = "3.2.2"  # any other that is installed all the same is left as it is
SPARE = 2  # times the wanted rows are taken from each segment, as some may be dead

Hits = list[dict[str, Any]]


@cache
def install_shortcut() -> None:
    from milvus_lite.engine import collection

    if version("milvus-lite") == KNOWN_VERSION:
        collection.execute_search_with_index = partial(_search, collection.execute_search_with_index)


def _search(in_full: Callable[..., list[Hits]], **request: Any) -> list[Hits]:
    hits = shortcut(**request)
    return in_full(**request) if hits is None else [hits]


def shortcut(
    *,
    query_vectors: Any,
    segments: Sequence[Any],
    memtable: Any,
    delta_index: Any,
    top_k: int,
    vector_field: str,
    output_fields: list[str] | None,
    search_params: dict[str, Any] | None,
    **rest: Any,
) -> Hits | None:
    """None unless it is one query, unfiltered, over rows that are all flushed, and few of them dead."""
    from milvus_lite.index.brute_force import BruteForceIndex

    if len(query_vectors) != 1 or rest["compiled_filter"] is not None or rest["partition_names"] or memtable.size():
        return None
    if not output_fields or any(set(output_fields) - set(segment.table.column_names) for segment in segments):
        return None

    def is_live(key: str, sequence: int) -> bool:
        versions = (s.seqs[row] for s in segments if (row := s.find_row(key)) is not None)
        return sequence == max(versions) and not delta_index.is_deleted(key, sequence)

    found, taken = [], SPARE * top_k
    for number, segment in enumerate(segments):
        vectors, _ = segment.vector_data(vector_field)  # a new segment is indexed in the background
        index = segment.indexes.get(vector_field) or BruteForceIndex.build(vectors, rest["metric_type"])
        [rows], [distances] = index.search(query_vectors, taken, params=search_params)
        nearest = enumerate(zip(distances.tolist(), rows.tolist(), strict=True), start=1)
        found += [(distance, number, row, place == taken) for place, (distance, row) in nearest if row >= 0]

    hits: Hits = []
    columns = [{field: segment.table.column(field) for field in output_fields} for segment in segments]
    for distance, number, row, is_last in sorted(found):
        segment = segments[number]
        if is_live(segment.pks[row], int(segment.seqs[row])):
            record = {field: column[row].as_py() for field, column in columns[number].items()}
            hits.append({"id": segment.pks[row], "distance": distance, "entity": record})
        if len(hits) == top_k:
            break
        if is_last:  # that segment may hold nearer rows than those that follow
            return None
    return hits
