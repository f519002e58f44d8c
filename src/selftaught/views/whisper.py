"""The views of a sound through Whisper's encoder."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.data.samples import Samples
from selftaught.data.sounds.spectra import PAUSE_DECIBELS, at_full_scale, pieces
from selftaught.views.network import NetworkView
from selftaught.views.networks import whisper
from selftaught.views.networks.hub import NetworkSpec


@dataclass(eq=False)
class WhisperView(NetworkView):
    """The mean of the tokens that are no pause, whatever the sound's loudness."""

    takes = "sound"
    is_early: ClassVar[bool]

    pause_decibels: float = PAUSE_DECIBELS
    max_frames: int = 500  # that are heard at once, since attention costs the square of their number

    @classmethod
    def network(cls) -> NetworkSpec:
        return whisper.WEIGHTS

    @classmethod
    def unfitted(cls, samples: Samples) -> Self:
        return cls(token_weights=(1.0,))

    def fingerprint(self) -> str:
        return fingerprint(self.network().commit, self.pause_decibels, self.max_frames)

    def extract(self, block: Array) -> Array:
        return np.stack([self.summarise(clip.wave()) for clip in block])

    def summarise(self, wave: Array) -> Array:
        """One token, `(1, width)`, of a sound at 16 kHz."""
        frames, tokens = whisper.log_mel(at_full_scale(wave)), []
        pause = frames.max() - self.pause_decibels / whisper.DECIBELS_A_UNIT
        for piece in pieces(frames, self.max_frames):
            is_heard = np.maximum.reduceat(piece.max(axis=1), np.arange(0, len(piece), 2)) > pause
            if is_heard.any():
                tokens.append(whisper.encode(piece, self.is_early, self.download)[is_heard])
        return np.concatenate(tokens).mean(axis=0, keepdims=True)


@saved("WhisperEarlyView")
class WhisperEarly(WhisperView):
    """What a sound is like. It serves for animals, machines and surroundings."""

    name, cost, is_early = "whisper-early", 20.0, True


@saved("WhisperLateView")
class WhisperLate(WhisperView):
    """What is said, whoever says it."""

    name, cost, is_early = "whisper-late", 50.0, False
