"""A small fitted model of every type. `python -m tests.storage.models` records them in the current format."""

from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from PIL import Image
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.decomposition import PCA

import selftaught as st
from selftaught.base.saving import saved_parts
from selftaught.cli import main
from selftaught.storage.model_file import VERSION, read_model, write_model
from selftaught.views.networks.hub import NetworkSpec

DIGITS = load_digits()
ROWS = np.flatnonzero(DIGITS.target < 3)
IMAGES, PROBE = DIGITS.images[ROWS[:24]].astype(np.float32), DIGITS.images[ROWS[24:30]].astype(np.float32)
LABELS = [["zero", "one", "two"][digit] for digit in DIGITS.target[ROWS[:9]]] + [None] * 15
BLOBS, BLOB_CLASSES = make_blobs(10_606, n_features=3, cluster_std=2.0, random_state=0)  # enough to need cells
BLOBS = BLOBS.astype(np.float32)
# Written out, since what a random generator draws may change with NumPy's version.
SHAPES = {"zero": "round", "one": "thin", "two": "bent"}
ADVERBS = ["very", "quite", "rather", "too", "never", "always", "often", "so", "less", "more"]
TEXTS = [f"{name} is {adverb} {shape}" for adverb in ADVERBS for name, shape in SHAPES.items()]
TEXTS = [f"{text}, {ADVERBS[row % 7] * (1 + row % 4)}" for row, text in enumerate(TEXTS)]  # so that no two tie
FRAME = pd.DataFrame(
    {
        "ink": np.where(np.arange(30) == 7, np.nan, DIGITS.data[ROWS[:30]].sum(axis=1)),
        "shape": ["round", "thin", "bent"] * 10,
        "day": pd.date_range("2024-01-01", periods=30, freq="5D"),
        "note": TEXTS,
    }
)
COUNTS = sparse.hstack([DIGITS.data[ROWS[:30]], sparse.csr_array((30, 3000))], format="csr")
SOUNDS = sorted(
    Path(__file__).parent.glob("format-3/sounds/*.wav")
)  # made up: a hum, a whistle or a hiss for each digit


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
    "few-label-table": st.FewLabelClassifier("standardized"),
    "few-label-trees": st.FewLabelClassifier("standardized"),
    "few-label-own": st.FewLabelClassifier(patches(), class_prior={"zero": 1, "one": 1, "two": 2}),
    "few-label-patches": st.FewLabelClassifier("patches", graph="sparse"),
    "few-label-pixels": st.FewLabelClassifier("pixels", method="graph"),
    "few-label-raw": st.FewLabelClassifier("raw", method="linear"),
    "few-label-whitened": st.FewLabelClassifier("whitened", max_graph_size=12),
    "few-label-faiss": st.FewLabelClassifier(graph="knn"),
    "few-label-texture": st.FewLabelClassifier("texture"),
    "few-label-gradients": st.FewLabelClassifier("gradients"),
    "few-label-mixed": st.FewLabelClassifier(),
    "few-label-texts": st.FewLabelClassifier(),
    "few-label-frame": st.FewLabelClassifier(),
    "few-label-sparse": st.FewLabelClassifier(),
    "few-label-mfcc": st.FewLabelClassifier("mfcc"),
    "few-label-sound-patches": st.FewLabelClassifier("sound-patches"),
    "self-taught": st.SelfTaughtClassifier(atoms()),
    "self-taught-rbf": st.SelfTaughtClassifier(PCA(4), "rbf"),
    "self-taught-kernel": st.SelfTaughtClassifier(atoms(), "sparse-kernel"),
    "src": st.SparseRepresentationClassifier(n_components=20),
    "src-robust": st.SparseRepresentationClassifier(robust=True),
    "src-eigenfaces": st.SparseRepresentationClassifier("eigenfaces", n_components=5),
    "src-fisherfaces": st.SparseRepresentationClassifier("fisherfaces", n_components=5),
    "src-laplacianfaces": st.SparseRepresentationClassifier("laplacianfaces", n_components=5),
    "bootstrap": st.BootstrappedSRC("downsample", n_components=36),
}
ON_NETWORKS = {
    **{f"few-label-{name}": st.FewLabelClassifier(name, pretrained=True) for name in ("dinov2", "dinov2-140")},
    "few-label-minilm": st.FewLabelClassifier("pretrained", pretrained=True),
    "few-label-opening": st.FewLabelClassifier("opening", pretrained=True),
    **{f"few-label-{name}": st.FewLabelClassifier(name, pretrained=True) for name in ("whisper-early", "whisper-late")},
}
ON_LARGE_NETWORKS = {
    f"few-label-{name}": st.FewLabelClassifier(name, pretrained=True) for name in ("siglip", "multilingual")
}
ON_NETWORKS |= ON_LARGE_NETWORKS
RUNS = {
    "run": "fit images.npy --labels labels.csv --features pixels",
    "photos-run": "fit photos --labels photos.csv --features contrast",
    "photos-src-run": "fit photos --labels photos.csv --method src --features downsample",
    "photos-more-run": "fit photos --labels photos.csv --features pixels --unlabeled images.npy",
    "photos-network-run": "fit photos --labels photos.csv --features pretrained:network",
    "table-run": "fit table.csv",
    "orders-run": "fit orders.csv",
}


def fitted(name):
    model = (MODELS | ON_NETWORKS)[name]
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    if name == "few-label-faiss":
        return model.fit(BLOBS[6:], np.where(np.arange(10_600) < 12, BLOB_CLASSES[6:], -1))
    if name == "few-label-trees":  # with labels enough for the trees and the kernel to count
        return model.fit(BLOBS[6:106], np.where(np.arange(100) < 30, BLOB_CLASSES[6:106], -1))
    if name.removeprefix("few-label-") in ("texts", "minilm", "opening", "multilingual", "frame", "sparse"):
        return model.fit({"few-label-frame": FRAME, "few-label-sparse": COUNTS}.get(name, TEXTS)[:24], LABELS)
    if any(word in name for word in ("mfcc", "sound", "whisper")):
        return model.fit(SOUNDS[:24], LABELS)
    takes_rows = name in ("pca", "few-label-table", "few-label-raw", "few-label-whitened")
    return model.fit(IMAGES.reshape(24, 64) if takes_rows else IMAGES, LABELS)


def probe_for(model):
    by_kind = {"text": TEXTS, "table": FRAME, "sparse": COUNTS, "sound": SOUNDS}
    if getattr(model, "sample_kind_", None) in by_kind:
        return by_kind[model.sample_kind_][24:]
    return BLOBS[:6] if model.n_features_in_ == 3 else PROBE.reshape(6, 64)


def output(model):
    return getattr(model, "predict_proba" if hasattr(model, "predict") else "transform")(probe_for(model))


def answers(model):
    """Every field of a classifier's details: for new samples, and for its first training rows."""
    found = {"transduction": model.transduction_[:24]}
    for part, details in ("new", model.predict_details(probe_for(model))), ("pool", model.pool_details_):
        for field, values in vars(details).items():
            if values is not None:
                found[f"{part} {field}"] = (values.toarray() if sparse.issparse(values) else values)[:24]
    return found


def write_network(folder):
    """A tiny pretrained model with random weights."""
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(hidden_size=8, num_hidden_layers=1, num_attention_heads=2, image_size=8, patch_size=4)
    network = Dinov2Model(config).eval()
    network.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text('{"image_mean": [0.4, 0.5, 0.6], "image_std": [0.2, 0.2, 0.2]}')
    return network


def write_data():
    given = list(enumerate(LABELS[:9]))
    np.save("images.npy", IMAGES)
    Path("labels.csv").write_text("id,label\n" + "".join(f"{row},{label}\n" for row, label in given))
    Path("photos").mkdir()
    for row, image in enumerate(IMAGES):
        Image.fromarray((15 * image).astype(np.uint8)).resize((12, 16)).save(f"photos/{row:02}.png")
    Path("photos/broken.png").write_text("not an image")
    Path("photos.csv").write_text("id,label\n" + "".join(f"{row:02}.png,{label}\n" for row, label in given))
    rows = [f"{image[2].sum()},{image[3, 3]},{image[6, 6]},{label or ''}\n" for image, label in zip(IMAGES, LABELS)]
    Path("table.csv").write_text("top,middle,corner,label\n" + "".join(rows))
    FRAME[:24].assign(label=LABELS).to_csv("orders.csv", index=False)


def forget_place(model):
    """A record must not hold the path of the machine that made it."""
    for part in saved_parts(model):
        if hasattr(part, "source_"):
            part.source_ = "/moved/network"


def record_models():
    def on_network(**settings):
        return st.FewLabelClassifier(st.PretrainedFeatures("network", **settings), random_state=0).fit(IMAGES, LABELS)

    models = {name: fitted(name) for name in MODELS | ON_NETWORKS}
    models |= {"pretrained": on_network(image_size=8), "pretrained-default": on_network()}
    for model in models.values():
        forget_place(model)
    models["from-format-1"] = st.load("../format-1/few-label.npz")
    models["pretrained-from-format-1"] = st.load("../format-1/pretrained.npz")
    Path("answers").mkdir()
    for name, model in models.items():
        st.save(model, f"{name}.npz")
        np.savez(f"answers/{name}.npz", output=output(model), **(answers(model) if hasattr(model, "predict") else {}))


def record_runs():
    for name, command in RUNS.items():
        with patch.object(NetworkSpec, "is_cached", return_value=False):
            main([*command.split(), "-o", name])
        if "network" in name:
            model, notes = read_model(Path(name))
            forget_place(model)
            write_model(model, notes, Path(name, "model.npz"))
        main(["predict", name, command.split()[1], "-o", f"answers/{name}.csv"])
        Path(name, "report.html").unlink()


if __name__ == "__main__":  # it needs the `pretrained` extra, and downloads the default networks
    folder = Path(__file__).parent / f"format-{VERSION}"
    folder.mkdir()  # a recorded format is never written again
    with chdir(folder):
        write_network(Path("network"))
        write_data()
        record_models()
        record_runs()
