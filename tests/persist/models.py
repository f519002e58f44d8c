"""A small fitted model of every type. `python -m tests.persist.models` records them in the current format."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import selftaught as st
from selftaught.persist.model_file import VERSION

DIGITS = load_digits()
ROWS = np.flatnonzero(DIGITS.target < 3)
IMAGES, PROBE = DIGITS.images[ROWS[:24]].astype(np.float32), DIGITS.images[ROWS[24:30]].astype(np.float32)
LABELS = [["zero", "one", "two"][digit] for digit in DIGITS.target[ROWS[:9]]] + [None] * 15


def atoms():
    return st.DictionaryLearner(6, normalize="samples", max_steps=5)


def patches():
    return st.PatchFeatures(st.DictionaryLearner(6, max_steps=5), patch_size=3, grid=2, whiten=True, n_patches=500)


MODELS = {
    "coder": st.SparseCoder(np.asfortranarray(IMAGES[:5].reshape(5, 64)), alpha=1),
    "dictionary": atoms(),
    "sesm": st.SESM(4, max_steps=100),
    "rbm": st.RBM(4, max_steps=20),
    "pca": PCA(3, whiten=True),
    "stack": st.Stack([PCA(5), st.RBM(3, max_steps=5)]),
    "patches": patches(),
    "contrast": st.LocalContrast(),
    "graph": st.GraphClassifier("sparse"),
    "few-label": st.FewLabelClassifier("contrast"),
    "few-label-combined": st.FewLabelClassifier("combined"),
    "few-label-own": st.FewLabelClassifier(patches(), class_prior={"zero": 1, "one": 1, "two": 2}),
    "self-taught": st.SelfTaughtClassifier(atoms()),
    "self-taught-rbf": st.SelfTaughtClassifier(PCA(4), "rbf"),
    "self-taught-kernel": st.SelfTaughtClassifier(atoms(), "sparse-kernel"),
    "src": st.SparseRepresentationClassifier(n_components=20),
    "src-robust": st.SparseRepresentationClassifier(robust=True),
    "bootstrap": st.BootstrappedSRC("downsample", n_components=36),
}


def fitted(name):
    model = MODELS[name]
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    return model.fit(IMAGES.reshape(24, 64) if name == "pca" else IMAGES, LABELS)


def output(model):
    return getattr(model, "predict_proba" if hasattr(model, "predict") else "transform")(PROBE.reshape(6, 64))


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{VERSION}"
    folder.mkdir()  # a recorded format is never written again
    for name in MODELS:
        st.save(fitted(name), folder / f"{name}.npz")
    np.savez(folder / "expected.npz", **{name: output(model) for name, model in MODELS.items()})

    from selftaught.cli import main

    np.save(folder / "images.npy", IMAGES)
    (folder / "labels.csv").write_text(
        "id,label\n" + "".join(f"{row},{label}\n" for row, label in enumerate(LABELS[:9]))
    )
    main(
        [
            "fit",
            f"{folder}/images.npy",
            "--labels",
            f"{folder}/labels.csv",
            "--features",
            "pixels",
            "-o",
            f"{folder}/run",
        ]
    )
    (folder / "run" / "report.html").unlink()
