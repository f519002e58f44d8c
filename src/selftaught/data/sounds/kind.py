"""Sounds: each file is a sample, or each window of a long recording."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.errors import InputError, warn_of
from selftaught.base.rows import Array
from selftaught.data.dataset import Dataset
from selftaught.data.kind import Kind
from selftaught.data.samples import Samples
from selftaught.data.sounds.catalogue import scan_files
from selftaught.data.sounds.clips import RATE, Clip, SoundSamples
from selftaught.data.sounds.decoding import SOUND_ENDINGS
from selftaught.data.sounds.playing import as_mp3, as_wav
from selftaught.data.sounds.scanning import MAX_SECONDS
from selftaught.data.sounds.spectra import draw_spectrogram
from selftaught.data.sounds.windows import check_window_ids, in_windows
from selftaught.data.source import Source

MIN_WINDOW = 0.1
LONG_SECONDS = 60  # from here on, a file is likely to hold several things


class Sounds(Kind):
    name, title, endings, views = "sound", "sounds", SOUND_ENDINGS, ("sound",)
    has_pictures, has_sound, tile_size = True, True, (170, 116)

    def read(self, source: Source) -> Dataset | None:
        if not (files := source.files_ending_in(self.endings)):
            return None
        if (window := source.window or None) and not MIN_WINDOW <= window <= MAX_SECONDS:
            raise InputError(f"A window must have from {MIN_WINDOW} to {MAX_SECONDS} seconds; got {window:g}.")
        scans, unreadable = scan_files(files, window, source.cache)
        if not scans:
            raise InputError(f"No sound in {files.title} can be read: {files.ids[0]}: {unreadable[files.ids[0]]}.")
        clips = [Clip(files, name, scan.rate, span) for name, scan in scans.items() for span in scan.spans]
        dataset = source.dataset_of_files(files, SoundSamples(clips, source.store, window), unreadable)
        flawed = {name: scan.flaw for name, scan in scans.items() if scan.flaw}
        warn_of("Sounds that are used as far as they can be read", [f"{a} ({b})" for a, b in flawed.items()])
        dataset = replace(dataset, flawed=flawed)
        if window:
            return in_windows(dataset, [len(scan.spans) for scan in scans.values()], window)
        long = [clip.name for clip in clips if clip.end > LONG_SECONDS]
        warn_of("Sounds of over a minute, which each get one label unless --window cuts them", long)
        return dataset

    def check_ids(self, dataset: Dataset, ids: Iterable[str], path: Path) -> None:
        assert isinstance(dataset.samples, SoundSamples)
        check_window_ids(ids, dataset.samples.window, path)

    def held_in(self, X: Any) -> Samples | None:
        is_listed = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.ndim == 1)
        return SoundSamples(X) if is_listed and len(X) and all(isinstance(item, Clip) for item in X) else None

    def from_array(self, X: Any) -> Samples:
        if (samples := self.held_in(X)) is None:
            raise InputError("This model was fitted on sounds. Give it the paths of their files.")
        return samples

    def blank_test(self, samples: Samples) -> Callable[[Array], Array]:
        return lambda clips: np.array([clip.span.is_silent for clip in clips])

    def recordings(self, samples: Samples) -> Array | None:
        assert isinstance(samples, SoundSamples)
        return np.unique([clip.name for clip in samples.read()], return_inverse=True)[1] if samples.window else None

    def picture(self, dataset: Dataset, row: int, side: int) -> Array:
        try:
            return draw_spectrogram(dataset.samples.read()[row].wave(), side)
        except InputError:  # it has gone since it was examined, which is no reason to lose a fit
            return draw_spectrogram(np.zeros(RATE, np.float32), side)

    def sound(self, dataset: Dataset, row: int) -> bytes:
        return as_wav(dataset.samples.read()[row])

    def small_sound(self, dataset: Dataset, row: int, max_seconds: float | None) -> bytes:
        try:
            return as_mp3(dataset.samples.read()[row], max_seconds)
        except InputError:
            return b""

    def is_as_read(self, dataset: Dataset, row: int) -> bool:
        clip = dataset.samples.read()[row]
        return clip.files.is_as_listed(clip.name)
