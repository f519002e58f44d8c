"""The labels of windows as Audacity's label tracks: a text file for each recording."""

from pathlib import Path

from selftaught.base.rows import Array
from selftaught.data.export.originals import SharedFile
from selftaught.data.export.safe_names import file_names


class LabelTracks(SharedFile):
    def __init__(self, clips: Array) -> None:
        self.clips = clips
        recordings = list(dict.fromkeys(clip.name for clip in clips))
        wanted = [name.replace("\\", "/").rpartition(".")[0] + ".txt" for name in recordings]
        self.track_of = dict(zip(recordings, file_names(wanted)))

    def name_of(self, row: int) -> str:
        return self.track_of[self.clips[row].name]

    def columns(self, rows: Array) -> dict[str, list[str]]:
        clips = self.clips[rows]
        return {
            "recording": [clip.name for clip in clips],
            "start": [f"{clip.start:.3f}" for clip in clips],
            "end": [f"{clip.end:.3f}" for clip in clips],
        }

    def write(self, rows: Array, labels: list[str], path: Path) -> None:
        """A line for each window: its start and end in seconds, and its label, with tabs between."""
        windows = sorted((clip.start, clip.end, label) for clip, label in zip(self.clips[rows], labels))
        lines = (f"{start:.6f}\t{end:.6f}\t{' '.join(label.split())}\n" for start, end, label in windows)
        path.write_text("".join(lines), "utf-8")
