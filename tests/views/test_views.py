"""What every view promises, and what it takes to add one."""

import sys
from dataclasses import dataclass
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from selftaught import FewLabelClassifier, load, save
from selftaught.base import saving
from selftaught.base.fingerprint import fingerprint
from selftaught.base.rows import flat, unit_rows
from selftaught.data.samples import ArraySamples
from selftaught.estimators.inputs import as_samples
from selftaught.views import VIEWS, view_type
from selftaught.views.gradients import GradientHistograms
from selftaught.views.view import View
from tests.made_up import orders, sentences
from tests.made_up_sounds import write_clips

LARGE = {"multilingual": pytest.mark.release}  # too large to download for every change


@pytest.mark.parametrize("name", [pytest.param(name, marks=LARGE.get(name, ())) for name in VIEWS])
def test_a_view_gives_each_sample_a_unit_vector_of_its_own(name, digits, request, tmp_path):
    kind, texts = view_type(name), sentences(140)[0]
    X = {"image": digits.images, "vector": digits.X, "text": texts, "table": orders(140)[0]}
    X["sound"] = kind.takes == "sound" and [tmp_path / file for file in write_clips(tmp_path, 140)]
    samples = as_samples(X.get(kind.takes, HashingVectorizer().transform(texts)), None, None)
    if kind.network():
        request.getfixturevalue("hub" if kind.takes == "image" else "real_networks")
        kind.network().fetch(download=True)

    def fitted(first_row, n_jobs):
        return kind.fit(samples.take(np.arange(first_row, first_row + 100)), 0, n_jobs)

    view = fitted(0, None)
    points = view.embed(samples.take(np.arange(100, 140)), None)
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(view.embed(samples.take(np.array([107])), 1), points[7:8], atol=1e-4)
    assert view.name == name and view.fingerprint() == fitted(0, 1).fingerprint()
    learns_only_axes = bool(kind.network()) or name == "mfcc"
    assert (view.fingerprint() == fitted(1, None).fingerprint()) == learns_only_axes


@pytest.mark.parametrize("shape", [(40, 40), (30, 50, 3), (3, 3)])
def test_texture_is_the_same_whichever_way_up(shape, rng):
    images = gaussian_filter(rng.random((30, *shape)), 0.7, axes=(1, 2))
    view = view_type("texture").fit(ArraySamples(images), 0, None)
    upright = view.extract(images)
    for turned in np.rot90(images, axes=(1, 2)), images[:, ::-1], images[:, :, ::-1], images.swapaxes(1, 2):
        np.testing.assert_allclose(view.extract(turned), upright, atol=2e-3)
    assert (upright @ upright.T)[np.triu_indices(30, 1)].max() < 0.99


def test_texture_tells_colours_apart_where_shapes_are_alike(rng):
    tints = np.array([[1, 0.6, 0.6], [0.6, 1, 0.6]])[np.arange(80) % 2]
    images = gaussian_filter(rng.random((80, 24, 24, 1)), 1, axes=(1, 2)) * tints[:, None, None]
    model = FewLabelClassifier("texture", random_state=0).fit(images, [0, 1, *[-1] * 78])
    assert model.transduction_.tolist() == [0, 1] * 40


@pytest.mark.parametrize("direction", range(12))
def test_a_slope_is_spread_over_the_directions_by_a_power_of_the_cosine(direction):
    angles = np.pi * np.arange(12) / 12
    down, across = np.indices((9, 9))
    slope = np.cos(angles[direction]) * across + np.sin(angles[direction]) * down
    image = np.stack([slope, -3 * slope], axis=2)  # channels must not cancel
    edges = GradientHistograms().oriented_edges(image[None])[0, 4, 4]
    np.testing.assert_allclose(edges / edges[direction], np.cos(angles - angles[direction]) ** 16, atol=1e-9)


def test_gradients_tell_outlines_apart_whichever_side_is_lighter(rng):
    y, sizes, signs = np.arange(80) % 2, rng.uniform(8, 12, 80), rng.choice([-1, 1], (80, 1, 1))
    offsets = np.abs(np.indices((32, 32)) - rng.uniform(14, 17, (80, 2, 1, 1)))
    radii = np.where(y[:, None, None], offsets.max(axis=1), np.hypot(*offsets.swapaxes(0, 1)))
    images = signs * gaussian_filter(1.0 * (radii < sizes[:, None, None]), 1, axes=(1, 2))
    model = FewLabelClassifier("gradients", random_state=0).fit(images, [0, 1, *[-1] * 78])
    assert model.transduction_.tolist() == y.tolist()


def test_classes_that_cut_across_the_topics_are_found_by_the_opening(real_networks):
    forms = [
        ("Who first studied", "Who is in charge of", "Who wrote the book on", "Who discovered"),
        ("When did we hear of", "When is the talk on", "When was the film on", "When will they visit"),
        ("Please send me news of", "Please tell us about", "Please look into", "Please forget about"),
    ]
    things = ("volcanoes", "banks", "football clubs", "old violins", "tax laws", "sea turtles")
    places = ("in Iceland", "in the north of Spain", "near the river")
    rows = [(y, " ".join(parts)) for y, own in enumerate(forms) for parts in product(own, things, places)]
    y, texts = map(np.array, zip(*rows))
    is_given = np.arange(len(y)) % 25 == 0
    model = FewLabelClassifier(pretrained=True, random_state=0).fit(texts.tolist(), np.where(is_given, y, -1))
    assert "opening" in model.pool_.choice.views and (model.transduction_ == y).mean() > 0.97


def test_a_new_view_needs_one_class_and_one_line(digits, monkeypatch, tmp_path):
    @dataclass(frozen=True)
    class Ink(View):
        name, takes, cost = "ink", "image", 0.01
        threshold: float

        @classmethod
        def fit(cls, samples, seed, n_jobs):
            return cls(float(np.mean(samples.read())))

        def extract(self, block):
            return unit_rows(flat(block > self.threshold) - 0.5)

    monkeypatch.setitem(saving.BY_KEY, "InkView", None)  # so that they are taken out again
    monkeypatch.setitem(saving.BY_TYPE, Ink, None)
    monkeypatch.setitem(sys.modules, "selftaught.views.ink", SimpleNamespace(Ink=saving.saved("InkView")(Ink)))
    monkeypatch.setitem(VIEWS, "ink", "selftaught.views.ink:Ink")

    save(FewLabelClassifier("ink").fit(digits.images, digits.few), tmp_path / "model.npz")
    assert load(tmp_path / "model.npz").score(digits.images, digits.y) > 0.75
    chosen = FewLabelClassifier().fit(digits.images[:100], digits.few[:100])
    assert "ink" in [candidate.features for candidate in chosen.pool_.choice.candidates]


def test_warm_start_tells_apart_features_that_print_alike(digits):
    def weighted(weights):
        return make_pipeline(FunctionTransformer(lambda X: X * weights[500:564]))

    first, second = np.ones(2000), np.ones(2000)
    second[520:540] = 0
    model = FewLabelClassifier(weighted(first), warm_start=True, random_state=0).fit(digits.X, digits.few)
    assert model.set_params(features=weighted(first.copy())).fit(digits.X, digits.few).reused_graph_
    assert not model.set_params(features=weighted(second)).fit(digits.X, digits.few).reused_graph_


def test_what_cannot_be_read_is_equal_to_nothing():
    unreadable = (number for number in range(3))
    assert fingerprint(unreadable) != fingerprint(unreadable)
    assert fingerprint([1, 2], 3) != fingerprint([1], 2, 3) and fingerprint(1) != fingerprint(1.0, "1")
