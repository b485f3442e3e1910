"""Where changes go: into a store, to a server or, in a dry run, nowhere."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from sketchshape.api.errors import InputError
from sketchshape.api.filters import Selection
from sketchshape.catalog.layout import Record
from sketchshape.writer.drafts import Draft, Plan, read_file

T = TypeVar("T")


class Destination(Protocol):
    """The library's side of a change."""

    def lookup(self, entry_id: str) -> Record | None: ...

    def records(self, selection: Selection) -> list[Record]: ...

    def damaged(self, entry_ids: Sequence[str], thorough: bool) -> set[str]:
        """Those whose stored bytes are missing or cut short or, if `thorough`, altered in any way."""

    def apply(self, plans: Iterable[Plan]) -> Iterator[Record | InputError]:
        """For each plan in order, the record once it is stored for good, or why it was refused.

        Plans may be worked on together, so no two may be for one id.
        """

    def delete(self, entry_ids: Sequence[str], undoable: bool = False) -> None: ...

    def restore(self, entry_id: str) -> Record: ...


def put(destination: Destination, draft: Draft) -> Record:
    [outcome] = destination.apply([lambda: draft])
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def carry_out(plan: Plan, store: Callable[[Draft], T]) -> T | Record | InputError:
    """For a destination that takes drafts one by one."""
    try:
        change = plan()
        return change if isinstance(change, Record) else store(change)
    except InputError as error:
        return error


class DryRun:
    """A destination that reads from a real one, and checks each file in place of storing it."""

    def __init__(self, real: Destination) -> None:
        self.real = real

    def lookup(self, entry_id: str) -> Record | None:
        return self.real.lookup(entry_id)

    def records(self, selection: Selection) -> list[Record]:
        return self.real.records(selection)

    def damaged(self, entry_ids: Sequence[str], thorough: bool) -> set[str]:
        return self.real.damaged(entry_ids, thorough)

    def apply(self, plans: Iterable[Plan]) -> Iterator[Record | InputError]:
        return (carry_out(plan, lambda draft: read_file(draft).record) for plan in plans)

    def delete(self, entry_ids: Sequence[str], undoable: bool = False) -> None:
        pass

    def restore(self, entry_id: str) -> Record:
        raise TypeError("a dry run only adds")
