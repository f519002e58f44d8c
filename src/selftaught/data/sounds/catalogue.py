"""The clips in a folder of sounds. With a cache, only new and changed files are opened."""

import json

import numpy as np

from selftaught.base.progress import track
from selftaught.base.threads import thread_map
from selftaught.data.files.folders import Files, Unreadable
from selftaught.data.sounds.scanning import Scan, Span, scan
from selftaught.storage.cache import Cache

IN_CACHE, LISTING = "sounds.npz", "scans"


def scan_files(files: Files, window: float | None, cache: Cache | None) -> tuple[dict[str, Scan], dict[str, str]]:
    """Those that can be read, in the order of their ids; and why the others cannot. Those are tried again each time."""

    def examine(name: str) -> Scan | str:
        try:
            with files.open(name) as file:
                return scan(file, window)
        except Unreadable as reason:
            return str(reason)

    known = _recall(files, window, cache)
    unseen = [name for name in files.ids if name not in known]
    results = dict(zip(unseen, track(thread_map(examine, unseen, None), "Reading sounds", len(unseen)), strict=True))
    unreadable = {name: result for name, result in results.items() if isinstance(result, str)}
    known |= {name: result for name, result in results.items() if isinstance(result, Scan)}
    scans = {name: known[name] for name in files.ids if name in known}
    if cache is not None and len(unseen) > len(unreadable):
        listing = [(name, files.listed[name].stamp, window, *one) for name, one in scans.items()]
        cache.write(IN_CACHE, **{LISTING: np.frombuffer(json.dumps(listing).encode(), np.uint8)})
    return scans, unreadable


def _recall(files: Files, window: float | None, cache: Cache | None) -> dict[str, Scan]:
    if cache is None or (listing := cache.read(IN_CACHE, LISTING)) is None:
        return {}
    stamps = {name: list(file.stamp) for name, file in files.listed.items()}
    return {
        name: Scan(rate, [Span(*span) for span in spans], flaw)
        for name, stamp, own_window, rate, spans, flaw in json.loads(listing.tobytes())
        if stamps.get(name) == stamp and own_window == window
    }
