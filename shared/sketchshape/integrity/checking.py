"""A whole check, where the library is kept. The caller is the one writer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sketchshape.api.errors import DamagedError
from sketchshape.api.options import Repair
from sketchshape.api.records import Record
from sketchshape.api.results import Damage, Problem, Progress, Remedy
from sketchshape.catalog.database import CatalogDatabase
from sketchshape.catalog.generations import stored_model
from sketchshape.integrity import mending
from sketchshape.integrity.foundations import inspect_foundations, mend_foundations
from sketchshape.integrity.inspecting import DamagedSlot, Inspector
from sketchshape.models.folder import Model
from sketchshape.writer.writer import Writer


def check(
    database: CatalogDatabase, writer_of: Callable[[Model], Writer], repair: Repair, progress: Progress | None
) -> list[Damage]:
    catalog = database.catalog
    generation, found = inspect_foundations(catalog)
    if found and repair != "nothing":
        mend_foundations(catalog, generation, found)
        left = {damage.key for damage in inspect_foundations(catalog)[1]}
        found = [damage if damage.key in left else replace(damage, outcome="rebuilt") for damage in found]
    inspector = Inspector(catalog, generation)
    damaged = inspector.damaged(inspector.all_slots(), progress)
    known = database.remembered(each.slot for each in damaged if not each.record)
    if not generation or any(each.outcome == "found" for each in found):
        return found + _by_key(damaged, known)
    writer = writer_of(stored_model(catalog, generation))
    excused = {each.slot for each in damaged}  # an index may or may not have an entry that is damaged itself
    in_database = database.differences(catalog.all_slots()) - excused
    try:
        writer.index.catch_up()
        in_index = writer.index.differences() - excused
        records = filter(None, catalog.each(catalog.record, in_index | in_database))
        outdated = [_damage("index", "outdated", records)] if in_index or in_database else []
    except DamagedError:  # which it has thrown away
        in_index, outdated = set(), [Damage("index", "corrupt")]
    if repair == "nothing":
        return found + _by_key(damaged, known) + outdated
    if damaged:
        found += _mend(writer, damaged, known, repair)
    if in_database:
        database.drop()
    writer.index.catch_up(also=in_index | excused)
    return found + [replace(damage, outcome="rebuilt") for damage in outdated]


def _mend(writer: Writer, damaged: list[DamagedSlot], known: dict[str, Record], repair: Repair) -> list[Damage]:
    catalog, generation, slots = writer.catalog, writer.model.fingerprint, [each.slot for each in damaged]
    mending.restore_records(catalog, damaged, known)
    uncovered = Inspector(catalog, generation).damaged(slots)  # a record that is back may show more
    mending.rebuild(writer, uncovered)
    left = Inspector(catalog, generation).damaged(slots)
    for each in left if repair == "set aside" else ():
        mending.set_aside(catalog, each)
    unmended: Remedy = "set aside" if repair == "set aside" else "found"
    keys = {key for each in left for key in each.faults}
    found = _by_key(damaged + uncovered, known)
    return [replace(damage, outcome=unmended if damage.key in keys else "rebuilt") for damage in found]


def _by_key(damaged: Sequence[DamagedSlot], known: dict[str, Record]) -> list[Damage]:
    touched: dict[tuple[str, Problem], list[Record]] = defaultdict(list)
    for each in damaged:
        for fault in each.faults.items():
            touched[fault] += filter(None, [each.record or known.get(each.slot)])
    return [_damage(*fault, touched[fault]) for fault in sorted(touched)]


def _damage(key: str, problem: Problem, records: Iterable[Record]) -> Damage:
    entries = sorted({(record.entry.id, record.entry.name) for record in records})
    return Damage(key, problem, tuple(entry_id for entry_id, _ in entries), tuple(name for _, name in entries))
