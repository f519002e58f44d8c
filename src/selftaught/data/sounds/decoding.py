"""A sound file as a stream of samples, through FFmpeg's libraries. None is ever held whole."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from selftaught.base.rows import Array
from selftaught.data.files.folders import Unreadable

SOUND_ENDINGS = frozenset({".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".aif", ".aiff"})
# FFmpeg goes by content, and some of its formats are playlists, which would have it open other files or addresses.
OPTIONS = {"format_whitelist": "wav,w64,aiff,flac,ogg,mp3,aac,mov", "protocol_whitelist": "none"}
OPTIONS |= {"max_probe_packets": "1"}  # or it searches seconds of each WAV for another format in disguise
UNINDEXED = ("mp3", "aac")  # in which a time is found only by reading all before it, but a byte's place at once
LEAD_SECONDS, LEAD_BYTES = 0.5, 16_000  # a lossy decoder needs some packets to settle after a jump
TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
MIN_RATE = 100
BATCH = 2**16  # samples that are converted at once


class Chunk(NamedTuple):
    """What one packet decodes to."""

    values: Array  # (n_samples, n_channels), in the file's own type
    packet: Any
    mark: int | None  # by which `Decoder.jump_to` finds it again


class Decoder:
    def __init__(self, container: Any) -> None:
        self.container, self.stream = container, container.streams.audio[0]
        codec = self.stream.codec_context
        self.format, self.rate = container.format.name, codec.sample_rate
        # Whether its samples are the same from any decoder.
        self.is_exact = codec.name.startswith(("pcm_", "adpcm_")) or codec.name in ("flac", "alac")
        self._goes_by_bytes = self.format in (*UNINDEXED, "wav")
        self.is_damaged = False  # as far as it has been read

    @property
    def stated_seconds(self) -> float | None:
        """Its length by its header. An MP3 has one only if that also says where the sound starts."""
        stream = self.stream
        if stream.duration is None or (self.format in UNINDEXED and not stream.start_time):
            return None
        return float(stream.duration * stream.time_base)

    def jump_to(self, mark: int) -> None:
        """To that chunk, or a little before it."""
        if self._goes_by_bytes:
            self.container.seek(max(0, mark - (0 if self.is_exact else LEAD_BYTES)), unsupported_byte_offset=True)
        else:
            lead = 0 if self.is_exact else int(LEAD_SECONDS / self.stream.time_base)
            self.container.seek(max(0, mark - lead), stream=self.stream)

    def chunks(self) -> Iterator[Chunk]:
        """A packet that is damaged is passed over, as players do."""
        import av

        n_at_other_rate = 0
        try:
            for packet in self.container.demux(self.stream):
                try:
                    frames = packet.decode()
                except av.FFmpegError:
                    self.is_damaged = True
                    continue
                n_at_other_rate += sum(frame.samples for frame in frames if frame.sample_rate != self.rate)
                if n_at_other_rate > self.rate:  # less may be damage
                    raise Unreadable("its sample rate changes on the way; save it again")
                if parts := [_values(frame) for frame in frames if frame.sample_rate == self.rate]:
                    values = parts[0] if len(parts) == 1 else np.concatenate(parts)
                    yield Chunk(values, packet, packet.pos if self._goes_by_bytes else packet.pts)
        except av.FFmpegError:
            self.is_damaged = True


@contextmanager
def open_decoder(file: IO[bytes]) -> Iterator[Decoder]:
    import av

    try:
        container = av.open(_Nameless(file), "r", container_options=OPTIONS, metadata_errors="ignore")
    except (av.FFmpegError, OSError):
        raise Unreadable("it is damaged, cut off, or not in a format that can be read") from None
    with container:
        codec = container.streams.audio[0].codec_context if container.streams.audio else None
        if codec is None or codec.sample_rate < MIN_RATE:
            raise Unreadable("it holds no sound that can be read")
        yield Decoder(container)


class _Nameless:
    """A file whose ending cannot mislead FFmpeg, and which answers a seek out of bounds as FFmpeg expects."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.read, self.tell = file, file.read, file.tell

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self.file.seek(offset, whence)
        except (OSError, ValueError):
            return -1


def _values(frame: Any) -> Array:
    """Not by `to_ndarray` or `planes`, which in some releases of PyAV read past the last of eight planes, and crash."""
    from av.audio.plane import AudioPlane

    dtype, n_channels = TYPES[frame.format.name.removesuffix("p")], frame.layout.nb_channels
    if frame.format.is_planar:
        return np.array([np.frombuffer(AudioPlane(frame, one), dtype, frame.samples) for one in range(n_channels)]).T
    return np.frombuffer(AudioPlane(frame, 0), dtype, frame.samples * n_channels).reshape(-1, n_channels)


def as_floats(values: Array) -> Array:
    """Float32, with full scale at 1."""
    if values.dtype.kind == "f":
        return np.nan_to_num(values, posinf=0, neginf=0).clip(-(2.0**31), 2.0**31).astype(np.float32, copy=False)
    scaled = values.astype(np.float32) * np.float32(2.0 ** (1 - 8 * values.itemsize))
    return scaled - 1 if values.dtype.kind == "u" else scaled


def batches(parts: Iterable[Array]) -> Iterator[Array]:
    """Chunks' values as floats, joined so that they are worth a call to NumPy."""
    held: list[Array] = []
    n_held = 0
    for part in parts:
        if held and (n_held >= BATCH or (part.shape[1], part.dtype) != (held[0].shape[1], held[0].dtype)):
            yield as_floats(np.concatenate(held))
            held, n_held = [], 0
        held.append(part)
        n_held += len(part)
    if held:
        yield as_floats(np.concatenate(held))


def mixed_down(values: Array) -> Array:
    return values @ np.full(values.shape[1], 1 / values.shape[1], np.float32)


def resampled(waves: Iterable[Array], old_rate: int, new_rate: int) -> Array:
    """The parts of one channel, joined."""
    if old_rate == new_rate:
        return np.concatenate([np.empty(0, np.float32), *waves])
    import av

    resampler = av.AudioResampler("flt", "mono", new_rate)
    frames = [frame for wave in waves for frame in resampler.resample(frame_of(wave, old_rate))]
    frames += resampler.resample(None)
    return np.concatenate([np.empty(0, np.float32), *(frame.to_ndarray()[0] for frame in frames)])


def frame_of(wave: Array, rate: int) -> Any:
    import av

    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(wave[None], np.float32), "flt", "mono")
    frame.sample_rate = rate
    return frame
