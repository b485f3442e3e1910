"""A whole check, where the library is kept. The caller is the one writer."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sketchshape.api.errors import DamagedError, SketchshapeError
from sketchshape.api.options import Repair
from sketchshape.api.results import Damage, Outcome, Problem, Progress
from sketchshape.catalog import layout
from sketchshape.catalog.catalog import Catalog
from sketchshape.catalog.generations import stored_model
from sketchshape.integrity import mending
from sketchshape.integrity.foundations import inspect_foundations, mend_foundations
from sketchshape.integrity.inspecting import DamagedSlot, Inspector
from sketchshape.local.engine import Engine
from sketchshape.vectors.interface import VectorIndex


def check(engine: Engine, repair: Repair, progress: Progress | None) -> list[Damage]:
    catalog = engine.catalog
    generation, found = inspect_foundations(catalog)
    if found and repair != "nothing":
        mend_foundations(catalog, generation, found)
        left = {damage.key for damage in inspect_foundations(catalog)[1]}
        found = [damage if damage.key in left else replace(damage, outcome="rebuilt") for damage in found]
    inspector = Inspector(catalog, generation)
    damaged = inspector.damaged(inspector.all_slots(), progress)
    if any(damage.outcome == "found" for damage in found):
        return found + _by_key(damaged, {})
    live = engine.live()
    assert live and generation
    names = _indexed_names(live.index, damaged)
    # The index may or may not have an entry that is damaged itself.
    excused = {each.slot for each in damaged}
    outdated = _outdated_index(live.index, excused) + _outdated_register(engine, excused)
    if repair == "nothing":
        return found + _by_key(damaged, names) + [damage for damage, _ in outdated]
    found += _mend(engine, generation, damaged, names, repair)
    for damage, slots in outdated:
        if damage.key == "register":
            engine.database.drop()
        else:
            live.index.catch_up(also=slots)
        found.append(replace(damage, outcome="rebuilt"))
    live.index.catch_up(also=[slot for slot in excused if not layout.is_trash(slot)])
    return found


def _mend(
    engine: Engine, generation: str, damaged: list[DamagedSlot], names: dict[str, tuple[str, str]], repair: Repair
) -> list[Damage]:
    if not damaged:
        return []
    catalog, slots = engine.catalog, [each.slot for each in damaged]
    writer = engine.writer(stored_model(catalog, generation))
    mending.restore_records(writer, damaged)
    uncovered = Inspector(catalog, generation).damaged(slots)  # a record that is back may show more
    mending.rebuild(writer, uncovered)
    left = Inspector(catalog, generation).damaged(slots)
    for each in left if repair == "set aside" else ():
        mending.set_aside(catalog, each)
    unmended: Outcome = "set aside" if repair == "set aside" else "found"
    keys = {key for each in left for key in each.faults}
    found = _by_key(damaged + uncovered, names)
    return [replace(damage, outcome=unmended if damage.key in keys else "rebuilt") for damage in found]


def _by_key(damaged: Sequence[DamagedSlot], names: dict[str, tuple[str, str]]) -> list[Damage]:
    touched: dict[tuple[str, Problem], set[tuple[str, str]]] = defaultdict(set)
    for each in damaged:
        known = (each.record.entry.id, each.record.entry.name) if each.record else names.get(each.slot)
        for fault in each.faults.items():
            touched[fault].update([known] if known else [])
    return [_damage(key, problem, sorted(entries)) for (key, problem), entries in sorted(touched.items())]


def _damage(key: str, problem: Problem, entries: Sequence[tuple[str, str]]) -> Damage:
    return Damage(key, problem, tuple(entry_id for entry_id, _ in entries), tuple(name for _, name in entries))


def _indexed_names(index: VectorIndex, damaged: Sequence[DamagedSlot]) -> dict[str, tuple[str, str]]:
    """The ids and names of entries whose records are lost."""
    with suppress(SketchshapeError):
        if slots := [each.slot for each in damaged if not each.record]:
            return {slot: (row.id, row.name) for slot, row in index.rows(slots).items()}
    return {}


def _outdated_index(index: VectorIndex, excused: set[str]) -> list[tuple[Damage, set[str]]]:
    try:
        index.catch_up()
        slots = index.differences() - excused
    except DamagedError:  # which it has thrown away
        return [(Damage("index", "corrupt"), set())]
    return [(_outdated("index", index.catalog, slots), slots)] if slots else []


def _outdated_register(engine: Engine, excused: set[str]) -> list[tuple[Damage, set[str]]]:
    slots = engine.database.differences(engine.catalog.slots()) - excused
    return [(_outdated("register", engine.catalog, slots), slots)] if slots else []


def _outdated(key: str, catalog: Catalog, slots: set[str]) -> Damage:
    records = filter(None, catalog.each(catalog.record, slots))
    return _damage(key, "outdated", sorted((record.entry.id, record.entry.name) for record in records))
