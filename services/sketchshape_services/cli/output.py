"""Tables and JSON on stdout; progress and messages on stderr."""

import errno
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TypeVar

from rich import progress as bars
from rich.console import Console
from rich.table import Column, Table

from sketchshape.api.options import KIND, LOOK
from sketchshape.api.results import AddResult, Progress
from sketchshape.api.shapes import Size

T = TypeVar("T")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would end the process itself."""
        self.quiet = True
        raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))


# Names and tags are users' text, so nothing printed is read as markup.
stdout = _Console(markup=False, highlight=False, emoji=False)
stderr = _Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def printable(value: object) -> str:
    """Control characters spelled out, so that a name cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def say(message: str, style: str | None = None) -> None:
    stderr.print(printable(message), style=style)


def summary(results: Iterable[AddResult]) -> str:
    counts = Counter(result.status for result in results)
    return ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items())) or "no entries"


def when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def sides(size: Size | None, units: str | None) -> str:
    numbers = " × ".join(f"{side:.4g}" if side < 1000 else f"{side:.0f}" for side in size or ())
    return numbers and f"{numbers} {units or '(no units)'}"


@contextmanager
def whether_or_not_it_is_read() -> Iterator[None]:
    """For output beside which a file is written. Its reader may leave early, as `head` does."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def print_json(record: object) -> None:
    print(json.dumps(record), file=sys.__stdout__, flush=True)  # even while other prints are redirected


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    if title:
        stdout.print(printable(title), style="bold", soft_wrap=True)
    columns = (Column(header, overflow="fold", no_wrap=header in ("id", "job")) for header in headers)
    table = Table(*columns, box=None, pad_edge=False, show_header=any(headers))
    for row in rows:
        table.add_row(*("" if cell is None else printable(cell) for cell in row))
    stdout.print(table, width=None if stdout.is_terminal else 10_000, crop=False)


def _bars() -> bars.Progress:
    columns = ("{task.description}", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    return bars.Progress(
        *columns, console=stderr, transient=True, redirect_stdout=False, disable=not stderr.is_terminal
    )


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    with _bars() as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def passes() -> Iterator[tuple[Progress, Callable[[dict[str, int]], None]]]:
    """What `add` tells: of the files that it has read, and then of the entries that each channel has yet to see."""
    with _bars() as bar:
        reading, channels = bar.add_task("Reading", total=None), dict[str, tuple[bars.TaskID, int]]()

        def show(waiting: dict[str, int]) -> None:
            if waiting and not channels:
                say("All are listed, to browse, tag and find by name. Searches find each once it is embedded.")
            for name in sorted(waiting.keys() | channels.keys(), key=lambda name: (name != LOOK, name != KIND)):
                task, most = channels.get(name) or (bar.add_task(f"Embedding: {name}"), 0)
                channels[name] = task, (most := max(most, left := waiting.get(name, 0)))
                bar.update(task, completed=most - left, total=most)

        yield (lambda done, total: bar.update(reading, completed=done, total=total)), show


def track(items: Sequence[T], progress: Progress) -> Iterator[T]:
    for done, item in enumerate(items):
        progress(done, len(items))
        yield item
