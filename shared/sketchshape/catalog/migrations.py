"""From the records of each released format to the next. A record takes these steps whenever it is read."""

from typing import Any

from sketchshape.api.files import is_photo

Fields = dict[str, Any]
DAY = 24 * 3600


def _from_format_1(record: Fields, slot: str) -> None:
    """Its size and signatures need its file, and are left to `sketchshape.writer.upgrading`."""
    record["entry"] |= {"size": None, "words": []}


def _from_format_2(record: Fields, slot: str) -> None:
    entry = record["entry"]
    record["stamps"] = [[*stamp, 0] for stamp in record["stamps"]]  # so the next sync reads each file once
    record["source_digest"] = entry["digest"] if entry["source"] else ""
    record["said_up"] = entry["up"]  # it may have been a user's correction
    record["paint"] = "" if is_photo(record["files"][0]) else None  # so a sync or a reindex reads its file again
    if slot.startswith("t"):  # named for the second until which it was kept, a day after its removal
        entry["trashed"] = {"key": slot, "reason": "removed", "time": int(slot[1:13]) - DAY}


STEPS = [_from_format_1, _from_format_2]
FORMAT = len(STEPS) + 1


def migrate(record: Fields, slot: str) -> Fields:
    """Formats 1 and 2 wrote no number in a record."""
    written = record.pop("format", 2 if "survey" in record else 1)
    for step in STEPS[written - 1 :]:
        step(record, slot)
    return record
