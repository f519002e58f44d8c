import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier

from selftaught import SESM, SelfTaughtClassifier, load, save
from selftaught.persist.model_file import VERSION
from tests.persist.models import IMAGES, LABELS, MODELS, fitted, output

RECORDED = [Path(__file__).with_name(f"format-{version}") for version in range(1, VERSION + 1)]


@pytest.mark.parametrize("name", MODELS)
def test_a_reloaded_model_gives_exactly_the_same(name, tmp_path):
    model = fitted(name)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(output(load(tmp_path / "model")), output(model))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("folder", RECORDED, ids=lambda folder: folder.name)
def test_every_released_format_predicts_as_recorded(folder, name):
    np.testing.assert_allclose(output(load(folder / f"{name}.npz")), np.load(folder / "expected.npz")[name], atol=2e-3)


@pytest.mark.parametrize("folder", RECORDED, ids=lambda folder: folder.name)
def test_every_released_run_folder_still_serves(folder, cli):
    shutil.copytree(folder, "old")
    assert "5 samples await" in cli("audit", "old/run", "-n", 5)
    assert "Kept the last fit's" in cli(
        "fit", "old/images.npy", "--labels", "old/labels.csv", "--features", "pixels", "-o", "old/run"
    )
    before, after = (
        [line.split(",")[:2] for line in (f / "run/predictions.csv").read_text().split()] for f in (folder, Path("old"))
    )
    assert before == after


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
