"""Whisper's encoder, from sound files to features, beside Transformers on PyTorch; and memory on long recordings."""

import shutil
import tempfile
import time
from pathlib import Path

import av
import numpy as np

from benchmarks.measure import in_new_process
from benchmarks.pipeline import command
from experiments.datasets import folder
from experiments.harness import Run
from selftaught import read_data
from selftaught.base.threads import serial_blas
from selftaught.data.sounds.clips import RATE
from selftaught.data.sounds.decoding import frame_of
from selftaught.data.source import Source, open_dataset
from selftaught.views.networks import whisper
from selftaught.views.whisper import WhisperLate

BATCH, WINDOW = 8, 5


def write_recording(path, seconds):
    """Clips of esc10 one after another, each at a gain of its own so that no two are copies. Gives their classes."""
    clips, classes, _ = read_data(folder() / "sounds/esc10.zip")
    rng = np.random.default_rng(0)
    order = np.resize(rng.permutation(len(clips)), seconds // WINDOW)
    with av.open(path, "w") as file:
        stream = file.add_stream("flac", RATE, layout="mono")
        for row in order:
            wave = np.resize(clips[row].wave(), WINDOW * RATE) * rng.uniform(0.3, 0.9)
            file.mux(stream.encode(frame_of(wave, RATE)))
        file.mux(stream.encode(None))
    return classes[order]


def cpu_seconds(contenders, n_rounds):
    """Each one's least. They take turns."""
    found = {name: [] for name in contenders}
    for _ in range(n_rounds):
        for name, function in contenders.items():
            start = time.process_time()
            function()
            found[name].append(time.process_time() - start)
    return [min(times) for times in found.values()]


def beside_transformers():
    """Both on one thread in float32. Transformers is given the decoded waves, and we start from the files."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    whisper.WEIGHTS.fetch(download=True)
    torch.set_num_threads(1)
    pinned = {"pretrained_model_name_or_path": whisper.WEIGHTS.repository, "revision": whisper.WEIGHTS.commit}
    encoder = WhisperModel.from_pretrained(**pinned, dtype=torch.float32).encoder.eval()
    extractor = WhisperFeatureExtractor.from_pretrained(**pinned)

    def theirs(waves):
        with torch.inference_mode():
            for start in range(0, len(waves), BATCH):
                inputs = extractor(waves[start : start + BATCH], sampling_rate=RATE, return_tensors="pt")
                encoder(inputs.input_features).last_hidden_state.mean(dim=1)

    def line(title, path, n_clips, window=None):
        samples = open_dataset(Source(path, window=window)).samples
        samples = samples.take(np.linspace(0, len(samples) - 1, n_clips).astype(int))
        waves, extraction = [clip.wave() for clip in samples.read()], WhisperLate.unfitted(samples).extraction()
        sides = {"theirs": lambda: theirs(waves), "ours": lambda: extraction.run(samples, 1)}
        with serial_blas:
            seconds = cpu_seconds(sides, run.size(3, 1))
        return [title, *(f"{1000 * taken / n_clips:.0f} ms" for taken in seconds), f"{seconds[0] / seconds[1]:.1f}x"]

    with tempfile.TemporaryDirectory() as temporary:
        write_recording(long := Path(temporary, "long.flac"), 240)
        rows = [
            line("Spoken digits, about 0.4 seconds", folder() / "sounds/spoken-digits.zip", run.size(24, 2)),
            line("esc10, 5 seconds", folder() / "sounds/esc10.zip", run.size(24, 2)),
            line("Windows of 30 seconds", long, run.size(8, 2), window=30),
        ]
    run.table("whisper", ["Clips", "Transformers", "selftaught", "Speed"], rows)


def long_recordings():
    """`predict` takes the model of the shortest, without the features that its run keeps."""
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        model = Path(temporary, "model.npz")
        for minutes in run.size([10, 60, 600], [2]):
            here = Path(temporary, str(minutes))
            here.mkdir()
            classes = write_recording(recording := here / "field.flac", 60 * minutes)
            ids = read_data(recording, window=WINDOW).ids
            (here / "labels.csv").write_text("id,label\n" + "".join(map("{},{}\n".format, ids[:20], classes)))
            fit = (
                "fit",
                recording,
                "--labels",
                here / "labels.csv",
                "--window",
                WINDOW,
                "-o",
                here / "run",
                "--download",
            )
            fit_peak = in_new_process(command, *fit)[1]
            if not model.exists():
                shutil.copy(here / "run/model.npz", model)
            predict_peak = in_new_process(command, "predict", model, recording, "-o", here / "new.csv")[1]
            rows.append([minutes, f"{len(ids):,}", f"{predict_peak:.2f}", f"{fit_peak:.2f}"])
            print(rows[-1], flush=True)
    run.table("recordings", ["Minutes", "Windows", "`predict`, GB", "`fit`, GB"], rows)


if __name__ == "__main__":
    run = Run("results/sounds.md", __doc__)
    run.do(beside_transformers, long_recordings)
