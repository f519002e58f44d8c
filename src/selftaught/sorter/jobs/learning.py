"""Learning an encoder from a file, with checkpoints."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from selftaught import plot
from selftaught.base.errors import InputError
from selftaught.base.fingerprint import fingerprint
from selftaught.data.cluster import on_cluster
from selftaught.data.source import Source
from selftaught.estimators.inputs import note_scale
from selftaught.papers.rbm import RBM
from selftaught.papers.sesm import SESM
from selftaught.papers.stack import Stack
from selftaught.sorter.model_settings import read_encoder
from selftaught.sorter.reading import open_numbers, sample_rows
from selftaught.sparse.dictionary import DictionaryLearner
from selftaught.sparse.encoder import fit_in_steps
from selftaught.storage.model_file import MODEL_MARK, read_model, write_model
from selftaught.storage.safe_writes import check_replaceable, keep_copy, replacing
from selftaught.views.transformers.patches import PatchFeatures

FIGURE_MARK = b"selftaught figure"


class EncoderSettings(NamedTuple):
    """`learn`'s options."""

    method: str
    sizes: list[int]
    penalty: float | None = None
    patch_size: int | None = None
    epochs: int | None = None
    seed: int = 0

    def build(self, shape: tuple[int, ...]) -> Any:
        if self.penalty is not None and self.method in ("rbm", "pca"):
            raise InputError("--penalty goes with --method dictionary or sesm.")
        if self.epochs is not None and self.method == "pca":
            raise InputError("--epochs goes with --method dictionary, sesm or rbm.")
        width = math.prod(shape[1:]) if self.patch_size is None else self.patch_size**2
        sizes = self.sizes or [min(128, width, shape[0]) if self.method == "pca" else 128]
        layers = [self._layer(size, len(shape) > 2 and not depth) for depth, size in enumerate(sizes)]
        encoder = layers[0] if len(layers) == 1 else Stack(layers)
        if self.patch_size is not None:
            encoder = PatchFeatures(encoder, patch_size=self.patch_size, whiten=False)
        return encoder.set_params(random_state=self.seed)

    def _layer(self, size: int, on_images: bool) -> Any:
        if self.method == "pca":
            return PCA(size)
        if self.method == "rbm":
            return RBM(size, max_iter=self.epochs)
        if self.method == "sesm":
            usual, filter_penalty = (1.0, 0.0) if self.patch_size else (0.2, 0.0004)  # or edges shrink to dots
            sparsity = usual if self.penalty is None else self.penalty
            return SESM(size, sparsity, filter_penalty=filter_penalty, max_iter=self.epochs)
        usual, normalize = (0.3, None) if self.patch_size else (0.1, "samples" if on_images else "columns")
        penalty = usual if self.penalty is None else self.penalty
        return DictionaryLearner(size, penalty, normalize=normalize, max_iter=self.epochs)


def learn_file(
    source: Source,
    settings: EncoderSettings,
    output: Path,
    checkpoint_every: float,
    scheduler: str | None,
    say: Callable[[str], None],
) -> Any:
    """Write the model and a picture of its atoms. A checkpoint beside them lets a killed run go on."""
    check_output(output, ".npz", source)
    check_replaceable(output.with_suffix(".png"), FIGURE_MARK, "a figure of ours")
    check_replaceable(output, MODEL_MARK, "a model")
    if output.exists():
        read_encoder(output)  # refuses a classifier
    dataset = open_numbers(source, "learn")
    samples, shape = dataset.samples, dataset.samples.shape
    model, resume = settings.build((len(samples), *shape)), False
    if settings.method == "pca" and settings.patch_size is None:
        samples = samples.take(sample_rows(samples.read()))
    checkpoint = output.with_suffix(".checkpoint.npz")
    task = fingerprint(list(settings), shape, dataset.samples.digests, scheduler is None)
    saved, saved_task = _read_checkpoint(checkpoint)
    if saved_task == task:
        model, resume = saved, True
        say(f"Resuming from {checkpoint}.")
    with on_cluster(scheduler, samples):
        values, last_saved = samples.read() if settings.method == "pca" else samples.values(), time.monotonic()
        for _ in fit_in_steps(model, values, resume=resume):
            if time.monotonic() - last_saved >= checkpoint_every:
                with replacing(checkpoint, hidden=dataset.hidden_at(output)) as (draft,):
                    write_model(model, {"task": task}, draft)
                last_saved = time.monotonic()
    model.sample_shape_ = shape  # PCA does not note it
    note_scale(model, dataset.samples)
    with replacing(output, output.with_suffix(".png"), hidden=dataset.hidden_at(output)) as (file, picture):
        write_model(model, {"columns": dataset.columns}, file)
        write_figure(plot.atoms(model), picture)
    checkpoint.unlink(missing_ok=True)
    return model


def _read_checkpoint(path: Path) -> tuple[Any, str | None]:
    """The model and its task, if there is a checkpoint that can be used."""
    with suppress(OSError, InputError):
        model, metadata = read_model(path)
        if "task" in metadata:
            return model, metadata["task"]
    if path.is_file():
        keep_copy(path, "is no checkpoint that can be used")
        path.unlink()
    return None, None


def check_output(output: Path, ending: str, source: Source) -> None:
    if output.suffix.lower() != ending:
        raise InputError(f"-o {output}: give a name that ends in {ending}.")
    if source.path is not None and output.resolve() == source.path.resolve():
        raise InputError(f"-o {output} would overwrite the data. Give another name.")


def write_figure(figure: Figure, path: Path) -> None:
    figure.savefig(path, metadata={"Software": FIGURE_MARK.decode()})
