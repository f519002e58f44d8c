"""The few-label classifier on strings, DataFrames and sparse matrices."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import make_pipeline

from selftaught import FewLabelClassifier, load, read_data, save, suggest
from tests.made_up import orders, sentences

TEXTS, TOPICS = sentences(150)
FEW = [*TOPICS[:6], *[None] * 144]


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series, lambda texts: pd.DataFrame({"Body": texts})])
def test_texts_in_any_container(container):
    model = FewLabelClassifier(random_state=0).fit(container(TEXTS[:120]), FEW[:120])
    assert model.score(TEXTS[120:], TOPICS[120:]) > 0.9
    assert {TOPICS[row] for row in suggest(container(TEXTS), 6, random_state=0)} == set(TOPICS)


@pytest.mark.parametrize("features", ["auto", "words"])
def test_a_script_without_spaces(features):
    letters = str.maketrans({chr(97 + place): chr(0x4E00 + place) for place in range(26)} | {" ": None})
    model = FewLabelClassifier(features, random_state=0).fit([text.translate(letters) for text in TEXTS], FEW)
    assert np.mean(model.transduction_ == TOPICS) > 0.9


def test_long_empty_and_unheard_of_texts(tmp_path):
    model = FewLabelClassifier(random_state=0).fit([*TEXTS, "", None, np.nan], [*FEW, None, None, None])
    odd = ["", "   ", None, "\ud83d ЖЖЖ", " ".join([TEXTS[0]] * 50_000)]
    details = model.predict_details(odd)
    assert details.outlier[:3].all() and model.pool_details_.outlier[-3:].all() and details.label[4] == TOPICS[0]
    save(model, tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").predict_proba(odd), details.probabilities)
    with pytest.raises(ValueError, match="takes a sequence of strings"):
        model.predict(np.ones((2, 1)))


def test_a_frame_of_mixed_columns(tmp_path):
    frame, y = orders(300)
    model = FewLabelClassifier(random_state=0).fit(frame[:200], [*y[:20], *[None] * 180])
    assert {name: kind for name, kind, _ in model.schema_} == {
        **{"order_no": "left out", "weight": "number", "shop": "category"},
        **{"zone": "category", "gift": "boolean", "placed": "date"},
    }
    save(model, tmp_path / "model.npz")
    new = frame[200:].iloc[:, ::-1].assign(other=1)
    assert load(tmp_path / "model.npz").score(new, y[200:]) > 0.9
    assert model.score(new.assign(shop="never seen", placed=pd.NaT), y[200:]) > 0.7
    with pytest.raises(ValueError, match=r"lacks the columns \['weight'\]"):
        model.predict(new.drop(columns="weight"))
    with pytest.raises(ValueError, match="row 0, column 'weight': 'heavy' is not a number"):
        model.predict(new.assign(weight="heavy"))


def test_a_table_is_the_same_from_its_file_in_python_and_in_a_command(cli):
    frame, y = orders(120)
    frame.assign(label=[*y[:20], *[None] * 100]).to_csv("orders.csv", index=False)
    printed = cli("fit", "orders.csv")
    assert "Categories: shop." in printed and "Left out: order_no (ids)." in printed
    assert "Left out: order_no" in Path("run/report.html").read_text("utf-8")
    cli("predict", "run", "orders.csv")
    in_python = load("run").predict(read_data("orders.csv").samples)
    assert pd.read_csv("predictions.csv").label.tolist() == in_python.tolist() == load("run").predict(frame).tolist()
    assert "takes images or plain numbers" in cli("fit", "orders.csv", "--method", "src", status=2)


def test_a_model_of_texts_takes_them_from_any_column_or_folder(cli):
    pd.DataFrame({"title": TEXTS[::-1], "story": TEXTS, "label": FEW}).to_csv("texts.csv", index=False)
    assert "--text-column story" in cli("suggest", "texts.csv", "-n", 3, "--text-column", "story")
    cli("fit", "texts.csv", "--text-column", "story")
    for row, (text, topic) in enumerate(zip(TEXTS[:30], TOPICS)):
        Path("pile", topic).mkdir(parents=True, exist_ok=True)
        Path("pile", topic, f"{row}.txt").write_text(text)
    result = json.loads(cli("evaluate", "run", "pile", "--json"))
    assert result["n_left_out"] == 6 and result["accuracy"] > 0.9
    pd.DataFrame({"a": TEXTS, "b": TEXTS}).to_csv("new.csv", index=False)
    assert "--text-column" in cli("predict", "run", "new.csv", status=2)
    assert "150 predictions" in cli("predict", "run", "new.csv", "--text-column", "b")


def test_a_text_stays_text_on_the_pages(cli):
    hostile = "<script>alert(1)</script> & more"
    pd.DataFrame({"text": [hostile, *TEXTS[:20]], "label": [TOPICS[0], *FEW[:20]]}).to_csv("texts.csv", index=False)
    cli("fit", "texts.csv")
    page = Path("run/report.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page and "<script>alert" not in page


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_narrow_sparse_matrix_is_as_its_dense_twin(digits, kind):
    dense = FewLabelClassifier("raw", random_state=0).fit(digits.X, digits.few)
    model = FewLabelClassifier("raw", random_state=0).fit(kind(digits.X), digits.few)
    np.testing.assert_array_equal(model.predict_proba(kind(digits.X)), dense.predict_proba(digits.X))


def test_a_wide_sparse_matrix_is_never_made_dense():
    pipeline = make_pipeline(HashingVectorizer(n_features=2**22), FewLabelClassifier(random_state=0))
    pipeline.fit(TEXTS[:20], FEW[:20])  # so that loading the kernels is not counted
    tracemalloc.start()
    accuracy = pipeline.fit(TEXTS, FEW).score(TEXTS, TOPICS)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.9 and peak < 3 * 8 * 2**22  # three of its rows


@pytest.mark.parametrize("features", ["auto", "standardized"])
def test_a_frame_of_numbers_is_a_matrix_even_with_numbered_categories(rng, features):
    frame = pd.DataFrame({"size": rng.random(60), "grade": pd.Categorical(np.arange(60) % 3)})
    model = FewLabelClassifier(features, random_state=0).fit(frame, np.where(np.arange(60) < 9, np.arange(60) % 3, -1))
    assert model.feature_names_in_.tolist() == ["size", "grade"]
    with pytest.warns(UserWarning, match="feature names"):
        np.testing.assert_array_equal(model.predict(frame.to_numpy(float)), model.predict(frame))
