"""Sound files as people have them, whole and in windows."""

import io
import shutil
import tracemalloc
import wave
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np
import pytest

from selftaught import FewLabelClassifier, read_data
from selftaught.base.errors import InputError
from selftaught.data.files import folders
from selftaught.data.sounds import catalogue, clips, scanning
from selftaught.data.sounds.playing import as_mp3, as_wav
from selftaught.data.sounds.spectra import draw_spectrogram
from selftaught.data.source import Source, open_dataset
from selftaught.storage.cache import Cache
from selftaught.views.view import find_blank
from tests.made_up_sounds import CODECS, NAMES, recording, sound, write, write_clips

DEPTHS = ["pcm_u8", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_f64le", "pcm_mulaw", "adpcm_ima_wav"]
FORMS = [*((ending, None) for ending in CODECS), *((".wav", codec) for codec in DEPTHS), (".m4a", "alac")]


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def chirp(seconds, rate):
    """No part of it is like another, and every rate here can hold it."""
    times = np.arange(seconds * rate) / rate
    return 0.5 * np.sin(2 * np.pi * (200 + 1200 * times / seconds) * times)


def opened(path, **options):
    return open_dataset(Source(Path(path), **options))


def error_of(found, expected):
    length = min(len(found), len(expected))
    return np.std(found[:length] - expected[:length]) / np.std(expected)


@pytest.mark.parametrize(
    ("ending", "codec", "rate", "n_channels"),
    [
        *((*form, 48_000, 2) for form in FORMS if form[0] != ".aac"),  # which cannot say where its sound starts
        *((".wav", None, rate, 1) for rate in (8000, 11_025, 16_000, 44_101, 192_000)),
        (".flac", None, 96_000, 6),
        (".m4a", None, 44_100, 8),
    ],
)
def test_a_sound_is_the_same_however_it_was_saved(ending, codec, rate, n_channels):
    file = write(f"a{ending}", np.tile(chirp(1, rate)[:, None], n_channels), rate, codec)
    (clip,) = read_data(file).samples
    assert error_of(clip.wave(), chirp(1, 16_000)) < 0.15 and clip.end == pytest.approx(1, abs=0.06)


def test_every_channel_is_heard():
    (clip,) = read_data(write("a.wav", np.column_stack([np.zeros(16_000), chirp(1, 16_000)]))).samples
    np.testing.assert_allclose(clip.wave(), chirp(1, 16_000) / 2, atol=1e-4)


@pytest.mark.parametrize(("ending", "codec"), FORMS)
def test_a_window_is_that_part_of_the_whole_and_is_reached_by_a_jump(ending, codec):
    file = write(f"a{ending}", chirp(12, 48_000), 48_000, codec)
    whole, windows = read_data(file).samples[0].wave(48_000), read_data(file, window=1.3).samples
    assert len(windows) == 10 and [clip.start for clip in windows] == pytest.approx(1.3 * np.arange(10))
    for clip in windows:
        found = clip.wave(48_000)
        assert len(found) == clip.span.stop - clip.span.start and error_of(found, whole[clip.span.start :]) < 0.02
    with patch.object(clips, "open_decoder", wraps=clips.open_decoder) as opening:
        windows[-2].wave()
    assert opening.call_count == 1 and windows[-2].span.mark


def test_a_window_whose_mark_is_not_found_is_read_from_the_start():
    clip = read_data(write("a.flac", chirp(6, 16_000)), window=1).samples[4]
    lost = clips.Clip(clip.files, clip.name, clip.rate, clip.span._replace(mark=clip.span.mark + 1))
    np.testing.assert_array_equal(lost.wave(), clip.wave())


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_recording_is_never_held_whole(is_zipped, monkeypatch):
    size = write("pile/a.wav", np.random.default_rng(0).uniform(-0.5, 0.5, 300 * 16_000)).stat().st_size
    data = shutil.make_archive("pile", "zip", "pile") if is_zipped else "pile"
    monkeypatch.setattr(folders, "LARGEST_HELD", 1000)
    tracemalloc.start()
    n_read = sum(len(clip.wave()) for clip in read_data(data, window=5).samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_read == 300 * 16_000 and peak < size / 3


def test_ids_give_the_file_and_the_time_and_folders_the_class():
    write("pile/birds/a.wav", chirp(2, 16_000))
    write("pile/wind/b.wav", chirp(2, 16_000)[:12_100])  # its last sliver is no sample
    _, labels, ids = read_data("pile", window=0.75)
    assert dict(zip(ids, labels)) == {
        "birds/a.wav@0:00:00-0:00:00.75": "birds",
        "birds/a.wav@0:00:00.75-0:00:01.5": "birds",
        "birds/a.wav@0:00:01.5-0:00:02": "birds",
        "wind/b.wav@0:00:00-0:00:00.75": "wind",
    }


@pytest.mark.parametrize("ending", [".wav", ".flac", ".mp3", ".m4a", ".ogg"])
def test_a_window_keeps_its_key_through_new_tags_and_a_longer_recording(ending):
    long = recording(8)[0]
    before = opened(write(f"a{ending}", long[: 5 * 16_000]), window=1).keys
    after = opened(write(f"b{ending}", long, title="The pond at dawn"), window=1).keys
    assert before[:4].tolist() == after[:4].tolist() and len(set(after.tolist())) == len(after)


def test_keys_never_change():
    """Runs and labels files hold them."""
    with wave.open("a.wav", "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes((np.arange(16_000) * 7919 % 20_000).astype("<i2").tobytes())
    assert opened("a.wav").keys.tolist() == [5776136831731832744]
    assert opened("a.wav", window=0.5).keys.tolist() == [2540983409717435357, 3281405112302884120]


def test_bad_files_are_named_and_the_rest_are_read():
    write_clips("pile", 3)
    Path("pile/empty.wav").touch()
    Path("pile/words.mp3").write_text("not a sound " * 100)
    write("pile/short.flac", sound(0, 0, 0.02))
    Path("pile/header.wav").write_bytes(Path("pile/00.wav").read_bytes()[:78])
    for ending in ".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".aiff":
        content = write(f"pile/cut{ending}", sound(2, 0, 4)).read_bytes()
        Path(f"pile/cut{ending}").write_bytes(content[: len(content) * 2 // 3])
    with pytest.warns(UserWarning) as notes:
        dataset = opened("pile")
    assert dataset.unreadable == {
        "cut.m4a": "it is damaged, cut off, or not in a format that can be read",  # its index comes last
        "empty.wav": "it is empty",
        "header.wav": "it is cut off",
        "short.flac": "it is shorter than 0.05 seconds",
        "words.mp3": "it is damaged, cut off, or not in a format that can be read",
    }
    assert dataset.flawed == dict.fromkeys(dataset.ids[3:], "it is cut off") and len(dataset) == 9
    assert all(1 < len(clip.wave()) / 16_000 < 3.1 for clip in dataset.samples.read()[3:])
    assert "cut.m4a" in str(notes[0].message) and "cut.aiff (it is cut off)" in str(notes[1].message)


@pytest.mark.parametrize("ending", CODECS)
def test_any_damage_gives_a_reason_or_a_sound(ending, rng):
    content = np.frombuffer(write(f"whole{ending}", sound(1, 0, 3)).read_bytes(), np.uint8)
    assert not opened(f"whole{ending}").flawed
    write("pile/sound.wav", sound(0, 0))
    for number in range(12):
        damaged = content.copy()
        damaged[rng.integers(len(content) if number % 2 else 100, size=8)] = rng.integers(256, size=8)
        Path(f"pile/{number}{ending}").write_bytes(damaged.tobytes())
    with pytest.warns(UserWarning):
        Path("pile/empty.wav").touch()
        dataset = opened("pile", window=1)
    assert len({clip.name for clip in dataset.samples.read()} | set(dataset.unreadable)) == 14
    assert all(len(one := clip.wave()) > 700 and np.isfinite(one).all() for clip in dataset.samples.read())


def test_a_playlist_is_not_followed():
    write("a.wav", sound(0, 0))
    Path("list.wav").write_text("ffconcat version 1.0\nfile a.wav\n")
    with av.open("list.wav") as followed:
        assert followed.streams.audio
    with pytest.raises(InputError, match="not in a format that can be read"):
        read_data("list.wav")


def test_a_long_file_is_heard_whole_with_a_note_or_refused_with_the_cure(monkeypatch):
    write("long.wav", chirp(61, 8000), 8000)
    with pytest.warns(UserWarning, match="one label unless --window cuts them.*long.wav"):
        assert len(read_data("long.wav").samples[0].wave()) == 61 * 16_000
    monkeypatch.setattr(scanning, "MAX_SECONDS", 60)
    with pytest.raises(InputError, match="longer than .* --window"):
        read_data("long.wav")
    assert len(read_data("long.wav", window=30).ids) == 3
    with pytest.raises(InputError, match="A window must have from"):
        read_data("long.wav", window=0.001)


def test_silence_is_blank_and_a_faint_sound_is_not(rng):
    dither = rng.integers(-1, 2, 16_000) / 32_768
    write("a.wav", np.concatenate([np.zeros(16_000), dither, 0.1 + dither, sound(1, 0, 1) / 300]))
    assert find_blank(opened("a.wav", window=1).samples, None).tolist() == [True, True, True, False]


def test_a_file_is_scanned_once_and_is_never_heard_as_what_it_was():
    write_clips("pile", 4)
    cache = Cache(Path("cache"), writable=True)
    first = opened("pile", cache=cache)
    write("pile/01.wav", sound(2, 9, 0.7))
    with patch.object(catalogue, "scan", wraps=catalogue.scan) as scan:
        assert (opened("pile", cache=cache).keys == first.keys).tolist() == [True, False, True, True]
        assert scan.call_count == 1 and len(opened("pile", cache=cache, window=0.25)) == 9
    with pytest.raises(InputError, match="01.wav changed during the command"):
        first.samples.read()[1].wave()


def test_transcripts_and_covers_are_no_samples_and_a_table_of_paths_stays_a_table():
    for name in write_clips("pile", 4):
        Path("pile", name).with_suffix(".txt").write_text("what was said")
    Path("pile/cover.jpg").touch()
    assert read_data("pile").ids == ["00.wav", "01.wav", "02.wav", "03.wav"]
    Path("calls.csv").write_text("audio,text\n" + "".join(f"pile/0{row}.wav,words of call {row}\n" for row in range(4)))
    assert not opened("calls.csv").samples.kind.has_sound


def test_a_classifier_takes_paths_or_what_read_data_gives(digits):
    paths = [f"pile/{name}" for name in write_clips("pile", 24, (".wav", ".mp3", ".flac", ".m4a", ".ogg"))]
    model = FewLabelClassifier(random_state=0).fit(paths[:18], NAMES * 2 + [None] * 12)
    clips = read_data("pile").samples
    assert model.transduction_.tolist() == NAMES * 6 and model.predict(paths[18:]).tolist() == NAMES * 2
    np.testing.assert_array_equal(model.predict_proba(clips[18:]), model.predict_proba(paths[18:]))
    twin = FewLabelClassifier(random_state=0).fit(clips[:18], NAMES * 2 + [None] * 12)
    np.testing.assert_array_equal(twin.pool_details_.probabilities, model.pool_details_.probabilities)
    with pytest.raises(InputError, match="fitted on sounds"):
        model.predict(np.ones((3, 1)))
    with pytest.raises(InputError, match="another kind"):
        FewLabelClassifier().fit(digits.X[:60, 20:21], digits.few[:60]).predict(paths)


def test_people_see_pitch_upward_and_time_to_the_right_and_hear_the_same():
    (clip,) = read_data(write("a.flac", chirp(2, 44_100) / 10, 44_100)).samples
    brightest = draw_spectrogram(clip.wave(), 200).sum(axis=2).argmax(axis=0)
    assert brightest[10] > brightest[100] > brightest[190]
    with wave.open(io.BytesIO(as_wav(clip))) as file:
        played = np.frombuffer(file.readframes(10**6), np.int16) / 32_767
        assert file.getframerate() == 44_100 and error_of(played, 1.4 * chirp(2, 44_100)) < 0.02
    Path("start.mp3").write_bytes(as_mp3(clip, 1))
    assert read_data("start.mp3").samples[0].end == pytest.approx(1.05, abs=0.06)
