"""A small fitted model of every type. `python -m tests.persist.models` records them in the current format."""

from contextlib import chdir
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

import selftaught as st
from selftaught.cli import main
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
    "few-label-table": st.FewLabelClassifier("standardized"),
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
    return model.fit(IMAGES.reshape(24, 64) if name in ("pca", "few-label-table") else IMAGES, LABELS)


def output(model):
    return getattr(model, "predict_proba" if hasattr(model, "predict") else "transform")(PROBE.reshape(6, 64))


def write_network(folder):
    """A tiny pretrained model with random weights."""
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=8, patch_size=4)
    network = Dinov2Model(config).eval()
    network.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.2, 0.2]}')
    return network


def record():
    """Into the current folder. It needs the `pretrained` extra."""
    write_network(Path("network"))
    features = st.PretrainedFeatures("network", image_size=8)
    on_network = st.FewLabelClassifier(features, random_state=0).fit(IMAGES, LABELS)
    on_network.extractor_.source_ = "/moved/network"  # as if the record had been made elsewhere
    models = {name: fitted(name) for name in MODELS} | {"pretrained": on_network}
    for name, model in models.items():
        st.save(model, f"{name}.npz")
    np.savez("expected.npz", **{name: output(model) for name, model in models.items()})

    np.save("images.npy", IMAGES)
    Path("labels.csv").write_text("id,label\n" + "".join(f"{row},{label}\n" for row, label in enumerate(LABELS[:9])))
    main(["fit", "images.npy", "--labels", "labels.csv", "--features", "pixels"])
    Path("run/report.html").unlink()


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{VERSION}"
    folder.mkdir()  # a recorded format is never written again
    with chdir(folder):
        record()
