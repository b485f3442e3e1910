"""Who changed what, and when. Each change's events are one object, which is never altered or trimmed."""

import json
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from sketchshape.api.records import Record
from sketchshape.api.results import Action, Event
from sketchshape.catalog import layout
from sketchshape.store.interface import Store

Slots = Mapping[str, Record | None]


def events_of(before: Slots, after: Slots, by: Mapping[str, str]) -> Iterator[tuple[str, Event]]:
    """Of a change to these slots, each with the slot that shows whether it happened. `by` is by entries' slots.

    What a model works out, such as an entry's words, is nobody's change.
    """
    moment, shelved = time.time(), [slot for slot in after if layout.is_trash_key(slot) and slot[0] == "t"]
    trashed = {record.slot for slot in shelved if (record := after[slot])}
    taken_out = {record.slot for slot in shelved if not after[slot] and (record := before[slot])}
    for slot, new in after.items():
        if (record := new or before[slot]) is None:
            continue
        old, action = before[slot], None
        was, now = (_facts(each) if layout.is_live(slot) else {} for each in (old, new))
        if layout.is_live(slot) and was != now:
            action = "restored" if new and slot in taken_out else _action(was, now, slot in trashed)
        elif slot in shelved and not new and record.slot not in after:
            action = "dropped"
        if action:
            differing = (
                {name: its[name] for name, _ in its.items() - other.items()} for its, other in [(was, now), (now, was)]
            )
            yield slot, Event(moment, by.get(record.slot, ""), action, record.entry.id, record.entry.name, *differing)


def new_key() -> str:
    return f"history/{time.time_ns() // 1000:016d}-{secrets.token_hex(4)}.json"


def write_events(store: Store, events: Sequence[Event], key: str = "") -> None:
    if events:
        store.put(key or new_key(), json.dumps(list(map(asdict, events))).encode())


def decode_events(data: bytes) -> list[Event]:
    return [Event(**fields) for fields in json.loads(data)]


def _action(was: dict[str, str], now: dict[str, str], is_in_trash: bool) -> Action:
    if not now:
        return "removed" if is_in_trash else "dropped"
    if not was:
        return "added"
    if was["digest"] != now["digest"]:
        return "replaced"
    if all(name.startswith("pair.") for name, _ in was.items() ^ now.items()):
        return "paired" if now.keys() - was.keys() else "unpaired"
    return "moved" if was | {"source": ""} == now | {"source": ""} else "changed"


def _facts(record: Record | None) -> dict[str, str]:
    if record is None:
        return {}
    entry, source = record.entry, record.entry.source.encode(errors="replace").decode()
    tags = entry.tags and json.dumps(entry.tags, ensure_ascii=False)
    facts = {"name": entry.name, "tags": tags, "up": record.said_up, "digest": entry.digest, "source": source}
    facts |= {f"pair.{pair.id}": "kept" for pair in record.pairs}
    return {name: its for name, its in facts.items() if its} | {f"metadata.{k}": v for k, v in entry.metadata.items()}
