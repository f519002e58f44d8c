import json
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier

from selftaught import SESM, FewLabelClassifier, PatchFeatures, SelfTaughtClassifier, load, save
from tests.storage.models import IMAGES, LABELS, MODELS, fitted, output


@pytest.mark.parametrize("name", MODELS)
def test_a_reloaded_model_gives_exactly_the_same(name, tmp_path):
    model = fitted(name)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(output(load(tmp_path / "model")), output(model))


def test_a_model_of_many_vectors_answers_without_numba(tmp_path):
    model = fitted("few-label-faiss")
    save(model, tmp_path / "model")
    use = f"selftaught.load(sys.argv[1]).predict(numpy.ones((1, *{model.sample_shape_})))"
    command = [sys.executable, "-c", f"import sys, numpy, selftaught; {use}; print('numba' in sys.modules)"]
    assert model.pool_.leading.index.cells
    assert subprocess.check_output([*command, tmp_path / "model"], text=True).split() == ["False"]


def test_a_frozen_patch_model_and_a_series_of_priors_reload_alike(tmp_path):
    features = PatchFeatures(FrozenEstimator(fitted("patches").encoder_), patch_size=3, grid=2)
    model = FewLabelClassifier(features, class_prior=pd.Series({"zero": 1, "one": 1, "two": 2})).fit(IMAGES, LABELS)
    save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(output(load(tmp_path / "model.npz")), output(model))


@pytest.mark.parametrize("kind", [sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_matrix_of_any_layout_comes_back_the_same_way_round(kind, tmp_path):
    model = SESM(4).partial_fit(IMAGES)
    model.components_ = kind(np.triu(np.ones((4, 4))))
    save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").components_.toarray(), np.triu(np.ones((4, 4))))


def test_an_encoders_file_holds_no_training_rows(tmp_path):
    save(SESM(4).partial_fit(IMAGES), tmp_path / "model.npz")
    assert (24, 64) not in [array.shape for array in np.load(tmp_path / "model.npz").values()]
    assert load(tmp_path / "model.npz").partial_fit(IMAGES).n_steps_ == 2


def test_a_foreign_estimator_is_refused_by_name_but_works_with_joblib(tmp_path):
    encoder = FrozenEstimator(PCA(3).fit(IMAGES.reshape(24, 64)))
    save(SelfTaughtClassifier(encoder).fit(IMAGES, LABELS), tmp_path / "model.npz")
    model = SelfTaughtClassifier(encoder, KNeighborsClassifier(1)).fit(IMAGES, LABELS)
    with pytest.raises(ValueError, match="KNeighborsClassifier.*joblib"):
        save(model, tmp_path / "model.npz")
    with pytest.raises(NotFittedError):
        save(SESM(), tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").kind_ == "linear" and len(list(tmp_path.iterdir())) == 1
    joblib.dump(model, tmp_path / "model.joblib")
    np.testing.assert_array_equal(output(joblib.load(tmp_path / "model.joblib")), output(model))


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"format": "other"}, "not a selftaught model"),
        ({"format": "selftaught model", "version": 999}, "newer release. Upgrade"),
        (
            {
                "format": "selftaught model",
                "version": 1,
                "model": {"type": "os.system", "settings": {}, "state": {}},
            },
            "damaged",
        ),
    ],
)
def test_foreign_and_newer_files(tmp_path, header, message):
    np.savez(tmp_path / "file.npz", header=np.frombuffer(json.dumps(header).encode(), np.uint8))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "file.npz")


def test_damaged_and_pickled_files(tmp_path):
    path = tmp_path / "model.npz"
    save(fitted("dictionary"), path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    np.savez(path, header=np.array([print], dtype=object))
    for content in (
        path.read_bytes(),
        b"",
        whole[:middle],
        whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="model.npz is damaged"):
            load(path)
