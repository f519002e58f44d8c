"""Noticing that DATA has changed, and has come to rest."""

from time import monotonic

from selftaught.sorter.settings import Source
from selftaught.sorter.watching import stamp_of

MIN_SECONDS, SLOWDOWN = 1.5, 30  # between looks; and as a multiple of what a look takes


class Watcher:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.tried: int | None = None  # the stamp of DATA when it was last read,
        self.taken_in: int | None = None  # and when that last succeeded
        self.is_off = False
        self._last: int | None = None
        self._next_look = 0.0

    @property
    def is_file_replaced(self) -> bool:
        """If DATA is one file, which is quick to tell."""
        return not self.source.data.is_dir() and self.stamp() != self.taken_in

    def stamp(self) -> int | None:
        return stamp_of(self.source)

    def has_news(self) -> bool:
        """Two looks must agree, so that nothing is read while it is being copied or saved."""
        if self.is_off or (start := monotonic()) < self._next_look:
            return False
        before, self._last = self._last, self.stamp()
        self._next_look = start + max(MIN_SECONDS, SLOWDOWN * (monotonic() - start))
        return self._last == before and self._last not in (None, self.tried)
