"""learn, encode and compare."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from selftaught import load, read_data
from selftaught.sparse.online import OnlineEncoder
from tests.storage.models import output


@pytest.mark.parametrize("method", ["dictionary", "sesm", "rbm", "pca"])
@pytest.mark.parametrize(
    "shape", [["--components", "8"], ["--components", "8,3"], ["--components", "8", "--patch-size", "4"]]
)
def test_learn_encode_and_reuse(cli, folder, method, shape):
    Path("pile/000b.png").touch()
    cli("learn", "pile", "--method", method, *(["--epochs", 2] if method != "pca" else []), *shape)
    cli("encode", "encoder.npz", "pile")
    with pytest.warns(UserWarning, match="000b.png"):
        expected = load("encoder.npz").transform(read_data("pile").samples.reshape(150, -1))
    codes = np.load("codes.npy")
    assert np.isnan(codes[1]).all() and Path("encoder.png").stat().st_size > 500
    np.testing.assert_allclose(np.delete(codes, 1, axis=0), expected, atol=1e-5)
    assert "encoder.npz" in cli("compare", "encoder.npz", "--on", "pile")
    assert "SVM" in cli("fit", "pile", "--labels", "labels.csv", "--method", "self-taught", "--features", "encoder.npz")


def test_compare_ranks_sources_and_only_sources(cli, digits, rng):
    np.save("digits.npy", digits.images)
    np.save("noise.npy", rng.random((300, 8, 8)))
    for name, source, penalty in ("a", "noise", 0.1), ("b", "digits", 0.1), ("c", "digits", 0.2):
        cli(
            "learn",
            f"{source}.npy",
            "--components",
            16,
            "--epochs",
            5,
            "--penalty",
            penalty,
            "-o",
            f"{name}.npz",
        )
    assert "b.npz suits digits.npy best" in cli("compare", "a.npz", "b.npz", "--on", "digits.npy")
    assert "Not ranked" in cli("compare", "b.npz", "c.npz", "--on", "digits.npy")


@pytest.mark.parametrize(
    "options", ["--method dictionary", "--method rbm --components 8,4", "--method sesm --patch-size 4"]
)
def test_an_interrupted_run_resumes_to_the_same_model(cli, digits, monkeypatch, options):
    np.save("digits.npy", digits.images[:100])
    command = ("learn", "digits.npy", "--epochs", 8, *options.split())
    cli(*command, "-o", "unbroken.npz")
    advance = OnlineEncoder._advance

    def interrupting(model, batch):
        if model.n_steps_ == 6 and model.n_components != 8:  # in a stack, partway through the second layer
            raise KeyboardInterrupt
        advance(model, batch)

    with monkeypatch.context() as patch:
        patch.setattr(OnlineEncoder, "_advance", interrupting)
        cli(*command, "--checkpoint-every", 0, status=130)
    assert "Resuming" in cli(*command) and not Path("encoder.checkpoint.npz").exists()
    np.testing.assert_array_equal(output(load("encoder.npz")), output(load("unbroken.npz")))


def test_a_killed_process_resumes_to_the_same_model(cli, digits):
    np.save("digits.npy", digits.images)
    command = ["learn", "digits.npy", "--method", "rbm", "--components", "8", "--epochs", "100"]
    with subprocess.Popen([sys.executable, "-m", "selftaught", *command, "--checkpoint-every", "0"]) as process:
        while not Path("encoder.checkpoint.npz").exists() and process.poll() is None:
            time.sleep(0.1)
        process.kill()
    assert "Resuming" in cli(*command)
    cli(*command, "-o", "unbroken.npz")
    np.testing.assert_array_equal(load("encoder.npz").components_, load("unbroken.npz").components_)


def test_neither_labels_nor_a_users_own_figure_is_replaced(cli, folder):
    cli("learn", "pile", "--method", "pca")
    np.save("labels.npy", [1, 2])
    Figure().savefig("mine.png")
    assert "does not hold codes" in cli("encode", "encoder.npz", "pile", "-o", "labels.npy", status=2)
    assert "does not hold a figure" in cli("learn", "pile", "--method", "pca", "-o", "mine.npz", status=2)
    assert "leave out --max-side" in cli("encode", "encoder.npz", "pile", "--max-side", 4, status=2)
    assert "Wrote the model" in cli("learn", "pile", "--method", "pca")
