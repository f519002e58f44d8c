"""The default image network, from JPEG files to features, beside Transformers on PyTorch; and large piles."""

import tempfile
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measure import in_new_process, race
from benchmarks.pipeline import command
from experiments.datasets import folder, unpacked
from experiments.harness import Run
from selftaught.base.rows import dots, unit_rows
from selftaught.data.source import Source, open_dataset
from selftaught.views.dinov2 import Dinov2, SmallDinov2
from selftaught.views.networks.dinov2 import IMAGE_SIDE, WEIGHTS

BATCH = 8


def beside_transformers():
    import torch
    from transformers import AutoImageProcessor, AutoModel

    WEIGHTS.fetch(download=True)
    network = AutoModel.from_pretrained(WEIGHTS.repository, revision=WEIGHTS.commit).eval()
    stretch = {"size": {"height": IMAGE_SIDE, "width": IMAGE_SIDE}, "do_center_crop": False}
    processor = AutoImageProcessor.from_pretrained(WEIGHTS.repository, revision=WEIGHTS.commit, **stretch)
    with tempfile.TemporaryDirectory() as temporary, zipfile.ZipFile(folder() / "suite/imagenette.zip") as archive:
        names = sorted(name for name in archive.namelist() if name[-1] != "/")[:: run.size(5, 125)]
        files = [archive.extract(name, temporary) for name in names]

        def theirs(n_threads):
            torch.set_num_threads(n_threads)
            batches = ([Image.open(file) for file in files[at : at + BATCH]] for at in range(0, len(files), BATCH))
            with torch.inference_mode():
                outputs = [network(**processor(batch, return_tensors="pt")).pooler_output for batch in batches]
            return torch.cat(outputs).numpy()

        def ours(view, n_threads):
            samples = open_dataset(Source(Path(temporary), shape=(64, 64, 3))).samples
            return view.unfitted(samples).extraction().run(samples, n_threads)[:, 0]

        rows = []
        for n_threads in 1, 2:
            sides = [theirs, partial(ours, SmallDinov2), partial(ours, Dinov2)]
            found = race({side: partial(side, n_threads) for side in sides}, run.size(2, 1))
            (their_seconds, their_features), *others = found.values()
            for view, (seconds, features) in zip((SmallDinov2, Dinov2), others):
                times = [f"{1000 * taken / len(files):.0f} ms" for taken in (their_seconds, seconds)]
                cosine = dots(unit_rows(features), unit_rows(their_features)).mean()
                rows.append([f"`{view.name}`", n_threads, *times, f"{their_seconds / seconds:.1f}x", f"{cosine:.3f}"])
    run.table(
        "network",
        ["View", "Threads", "Transformers", "selftaught", "Speed", "Cosine"],
        sorted(rows, key=lambda row: -len(row[0])),
    )


def write_crops(place, n_photos):
    """Random crops of Imagenette's photos, in the folder `pile`. Gives each one's class."""
    rng, classes, truth = np.random.default_rng(0), unpacked("imagenette", place / "originals"), {}
    (place / "pile").mkdir()
    for number, source in enumerate(rng.choice(list(classes), n_photos)):
        with Image.open(place / "originals" / source) as photo:
            size, margins = np.array(photo.size), rng.uniform(0, 0.2, (2, 2))
            photo.crop((*size * margins[0], *size * (1 - margins[1]))).save(place / "pile" / f"{number}.jpg")
        truth[f"{number}.jpg"] = classes[source]
    return truth


def made_up_texts(n_texts, rng):
    """Each is the start of one headline's story and the end of another's of the same topic. Gives the topics too."""
    news = pd.read_csv(folder() / "suite/news.csv")
    words = {topic: [text.split() for text in group.text] for topic, group in news.groupby("label")}
    topics = rng.choice(list(words), n_texts)
    pairs = ((words[topic][pick % len(words[topic])] for pick in rng.integers(10**6, size=2)) for topic in topics)
    return [" ".join(first[:8] + second[-6:]) for first, second in pairs], topics


def many_texts():
    rng, rows = np.random.default_rng(0), []
    for n_texts in run.size([10_000, 100_000], [300]):
        texts, topics = made_up_texts(n_texts, rng)
        with tempfile.TemporaryDirectory() as temporary:
            table = Path(temporary, "texts.csv")
            pd.DataFrame({"text": texts, "label": np.where(np.arange(n_texts) < 30, topics, "")}).to_csv(table)
            (seconds, _), peak = in_new_process(command, "fit", table, "-o", Path(temporary, "run"), "--download")
        rows.append([f"{n_texts:,}", f"{seconds:.0f}", f"{peak:.2f}"])
    run.table("texts", ["Texts", "Seconds", "Peak GB"], rows)


if __name__ == "__main__":
    run = Run("benchmarks.md", __doc__)
    run.do(beside_transformers, many_texts)
