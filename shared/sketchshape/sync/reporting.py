"""Telling a caller what became of each file, once that is durable and the entry can be found."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from sketchshape.api.commands import Outcome
from sketchshape.api.errors import NotFoundError
from sketchshape.api.results import AddResult, Progress

Fates = Iterable[tuple[str, Outcome]]  # of entries that were listed, by id


class Report:
    """The results of one call. They are told in the files' order, so one that is only listed holds back the later."""

    def __init__(self, total: int, on_result: Callable[[AddResult], None] | None, progress: Progress | None) -> None:
        self.results, self._total, self._told = list[AddResult](), total, 0
        self._on_result, self._progress = on_result or (lambda _: None), progress or (lambda *_: None)
        self.listed: defaultdict[str, list[int]] = defaultdict(list)  # their places, by id
        self._progress(0, total)

    def take(self, results: Iterable[AddResult]) -> None:
        for result in results:
            if result.status == "listed":
                self.listed[str(result.id)].append(len(self.results))
            self.results.append(result)
            self._tell()
            self._progress(min(len(self.results), self._total), self._total)

    def finish(self, fates: Fates) -> list[AddResult]:
        """Those that have no fate are told as they are."""
        for entry_id, outcome in fates:
            for place in self.listed.pop(entry_id):
                self.results[place] = _finished(self.results[place], outcome)
            self._tell()
        self._tell(listed_too=True)
        return self.results

    def _tell(self, listed_too: bool = False) -> None:
        while self._told < len(self.results) and (listed_too or self.results[self._told].status != "listed"):
            self._told += 1
            self._on_result(self.results[self._told - 1])


def _finished(listed: AddResult, outcome: Outcome) -> AddResult:
    if outcome is None or isinstance(outcome, NotFoundError):
        return replace(listed, status="skipped", error="it was removed before it could be found")
    if isinstance(outcome, Exception):
        return replace(listed, status="refused", error=f"it is listed, but could not be embedded: {outcome}")
    return replace(listed, status="added")
