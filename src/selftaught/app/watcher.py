"""Noticing that DATA has changed, and has come to rest."""

from time import monotonic

from selftaught.sorter.settings import Source
from selftaught.sorter.watching import stamp_of

MIN_SECONDS, SLOWDOWN = 1.5, 30  # between looks; and as a multiple of what a look takes


class Watcher:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.endings: frozenset[str] | None = None  # of the samples' files, once their kind is known
        self.taken_in: int | None = None  # the stamp of DATA as it was last read
        self.is_off = False
        self._last: int | None = None
        self._next_look = 0.0

    def stamp(self) -> int | None:
        return stamp_of(self.source, self.endings)

    def has_news(self) -> bool:
        """Two looks must agree, so that nothing is read while it is being copied or saved."""
        if self.is_off or (start := monotonic()) < self._next_look:
            return False
        before, self._last = self._last, self.stamp()
        self._next_look = start + max(MIN_SECONDS, SLOWDOWN * (monotonic() - start))
        return self._last == before and self._last not in (None, self.taken_in)
