"""Files that say which class a thing is in."""

import csv
import re
from pathlib import Path

from sketchshape.api.errors import InputError


def read_cla(path: Path) -> dict[int, str]:
    """A Princeton Shape Benchmark classification, as SHREC uses: each model's or sketch's number → class."""
    words = iter(read_text(path).split())
    classes: dict[int, str] = {}
    try:
        magic, _, class_count, member_count = next(words), next(words), int(next(words)), int(next(words))
        listed = 0
        for _ in range(class_count):
            name, _, count = next(words), next(words), int(next(words))
            classes |= {int(next(words)): name for _ in range(count)}
            listed += count
        if magic == "PSB" and listed == member_count:
            return classes
    except (StopIteration, RuntimeError, ValueError):
        pass
    raise InputError(f'{path} is not a whole .cla file: "PSB 1", two counts, then each class and its members')


def cla_number(path: Path) -> int | None:
    """SHREC calls model 17 m17.off or M000017.off, and sketch 17 17.png."""
    match = re.fullmatch(r"[a-z]?(\d+)", path.stem, re.IGNORECASE)
    return int(match[1]) if match else None


def read_class_map(path: Path) -> tuple[dict[str, str], set[str]]:
    """Sketch class → shape class, and the sketch classes that are marked unseen.

    The file is CSV with a header. Its columns are a shape class, the sketch class that means the same
    and, optionally, 1 if training leaves that class out.
    """
    classes, unseen = {}, set()
    rows = [[cell.strip() for cell in row] for row in csv.reader(read_text(path).splitlines())]
    for line, row in [(line, row) for line, row in enumerate(rows, start=1) if any(row)][1:]:
        shape_class, sketch_class, mark = [*row, "", ""][:3]
        if not (shape_class and sketch_class) or mark not in ("", "0", "1") or sketch_class in classes:
            raise InputError(
                f"{path}, line {line}: expected a shape class, a sketch class that no other line has, and "
                "optionally 0 or 1, separated by commas, below one header line"
            )
        classes[sketch_class] = shape_class
        if mark == "1":
            unseen.add(sketch_class)
    return classes, unseen


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); check the path") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
