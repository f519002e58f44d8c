"""Model selection, among views that each see a few planted columns."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from selftaught.data.samples import ArraySamples
from selftaught.model import selection
from selftaught.model.selection import SelectionSettings, choose, is_outgrown
from selftaught.views.axes import lift
from selftaught.views.networks.hub import Consent
from selftaught.views.view import View
from tests.model.planted import blobs, first_of_each

COLUMNS = {"clean": slice(0, 8), "blurred": slice(8, 16), "noise": slice(16, 24)}


@pytest.fixture
def select(monkeypatch):
    """Chooses among views, each given as its columns and its cost. "network", "fine" and "reserve" need consent."""
    monkeypatch.setattr(selection, "SCREENING_ROWS", 100)
    monkeypatch.setattr(selection, "SMALL_POOL", 599)
    clean, y = blobs((200, 200, 200))
    rng = np.random.default_rng(0)
    X = np.column_stack([clean, clean + rng.normal(0, 0.4, clean.shape), rng.standard_normal(clean.shape)])

    def run(n_labels=5, download=True, stored=0, **views):
        n_seen = dict.fromkeys(views, 0)

        def view_type(view_name):
            @dataclass(frozen=True)
            class Planted(View):
                name, takes, cost = view_name, "vector", views[view_name][1]
                network = classmethod(lambda _: "weights" if view_name in ("network", "fine", "reserve") else None)
                is_reserve = view_name == "reserve"
                refines = "network" if view_name == "fine" else None
                fit = unfitted = classmethod(lambda cls, *_: cls())

                def fingerprint(self):
                    return view_name

                def extract(self, block):
                    n_seen[view_name] += len(block)
                    return lift(block[:, COLUMNS[views[view_name][0]]], 1.0)

            return Planted

        monkeypatch.setattr(selection, "VIEWS", views)
        monkeypatch.setattr(selection, "view_type", view_type)
        settings = SelectionSettings("auto", "auto", Consent(download), seed=0, n_jobs=1)
        samples = ArraySamples(X)
        if stored:
            with samples.store.remembering():
                view_type(list(views)[-1])().embed(samples.take(np.arange(stored)), 1)
        choice = choose(samples, first_of_each(y, n_labels), settings, np.random.default_rng(0))
        return SimpleNamespace(choice=choice, views=list(choice.views), n_seen=n_seen)

    return run


@pytest.mark.parametrize("n_labels", [0, 3, 10])
def test_the_view_that_shows_the_classes_is_chosen(select, n_labels):
    choice = select(n_labels, bad=("noise", 1), good=("clean", 1)).choice
    assert [(one.features, one.share) for one in choice.candidates] == [("good", 1), ("bad", 0)]
    assert choice.reason.endswith("'good' 100%. Left out: 'bad'.")


def test_at_most_three_spaces_share_the_weight(select):
    choice = select(**dict.fromkeys("abcd", ("clean", 1))).choice
    np.testing.assert_allclose(choice.shares, [1 / 3] * 3)


def test_a_large_pool_builds_one_of_two_spaces_that_have_the_same_neighbours(select, monkeypatch):
    monkeypatch.setattr(selection, "LARGE_POOL", 599)
    monkeypatch.setattr(selection, "MIN_SHARE", 0)
    views = {"first": ("blurred", 1), "other": ("noise", 1), "twin": ("blurred", 1)}
    merged = select(**views).choice
    monkeypatch.setattr(selection, "TWIN_OVERLAP", 2)
    apart = select(**views).choice
    assert list(merged.views) == ["first", "other"] and list(apart.views) == ["first", "twin", "other"]
    np.testing.assert_allclose(merged.shares, [apart.shares[:2].sum(), apart.shares[2]])


def test_a_large_pool_takes_only_the_cheapest_view_that_settles_it(select, monkeypatch):
    views = {"dear": ("clean", 5), "cheap": ("clean", 2), "cheapest": ("noise", 1)}
    assert select(**views).views == ["dear", "cheap"]
    monkeypatch.setattr(selection, "LARGE_POOL", 599)
    assert select(**views).views == ["cheap"]


def test_a_network_that_fails_its_screening_sees_no_more_samples(select):
    result = select(learned=("blurred", 1), network=("noise", 50))
    assert result.views == ["learned"] and 100 <= result.n_seen["network"] <= 115


def test_a_network_that_passes_leads_and_sees_each_sample_once(select):
    result = select(learned=("blurred", 1), network=("clean", 50))
    assert result.views[0] == "network" and result.n_seen["network"] == 600


def test_a_network_never_runs_without_consent_or_on_a_large_pool_that_is_settled(select, monkeypatch):
    assert select(download=False, learned=("blurred", 1), network=("clean", 50)).n_seen["network"] == 0
    assert select(learned=("clean", 1), network=("clean", 50)).n_seen["network"] > 0
    monkeypatch.setattr(selection, "LARGE_POOL", 599)
    assert select(learned=("clean", 1), network=("clean", 50)).n_seen["network"] == 0


@pytest.mark.parametrize(
    ("n_labels", "columns", "is_tried"),
    [(10, "noise", True), (10, "clean", False), (0, "noise", False), (1, "noise", True), (1, "clean", False)],
)
def test_a_reserve_is_tried_only_where_labels_show_the_rest_to_do_poorly(select, n_labels, columns, is_tried):
    result = select(n_labels, learned=(columns, 1), reserve=("clean", 150))
    assert result.n_seen["reserve"] == 600 * is_tried and ("reserve" in result.views) == is_tried


@pytest.mark.parametrize(
    ("n_labels", "learned", "network", "is_refined"),
    [
        (10, "noise", "blurred", True),
        (10, "noise", "clean", False),
        (0, "noise", "blurred", False),
        (10, "clean", "noise", False),
    ],
)
def test_a_finer_network_replaces_one_that_counts_and_errs(select, n_labels, learned, network, is_refined):
    result = select(n_labels, learned=(learned, 1), network=(network, 20), fine=("clean", 50))
    assert result.n_seen["fine"] == 600 * is_refined and ("fine" in result.views) == is_refined
    assert not (is_refined and "network" in result.views)


@pytest.mark.parametrize(("stored", "small"), [(600, 599), (0, 600)])
def test_a_finer_network_that_costs_little_leaves_no_need_for_the_other(select, monkeypatch, stored, small):
    monkeypatch.setattr(selection, "SMALL_POOL", small)
    result = select(0, stored=stored, network=("clean", 20), fine=("clean", 50))
    assert result.views == ["fine"] and result.n_seen == {"network": 0, "fine": 600}


def test_a_reserve_waits_for_the_default_network_and_for_consent(select):
    assert select(10, learned=("noise", 1), reserve=("clean", 150), network=("clean", 50)).n_seen["reserve"] == 0
    assert select(10, download=False, learned=("noise", 1), reserve=("clean", 150)).n_seen["reserve"] == 0


def test_a_reserve_that_fails_its_screening_sees_no_more_samples(select, monkeypatch):
    monkeypatch.setattr("selftaught.views.view.POOR_ACCURACY", 2)
    result = select(learned=("blurred", 1), reserve=("noise", 150))
    assert result.views == ["learned"] and 100 <= result.n_seen["reserve"] <= 115


def test_a_reserve_competes_if_it_has_seen_every_sample_already(select):
    views = {"learned": ("noise", 1), "reserve": ("clean", 150)}
    result = select(0, stored=600, **views)
    assert result.views[0] == "reserve" and result.n_seen["reserve"] == 600
    assert select(0, stored=599, **views).views == select(0, download=False, stored=600, **views).views == ["learned"]


def test_a_choice_is_outgrown_by_half_as_many_samples_again_unless_it_saw_enough(select):
    choice = select(only=("clean", 1)).choice
    assert not is_outgrown(choice, 900) and is_outgrown(choice, 901)
    assert not is_outgrown(choice._replace(n_samples=selection.LEARNING_ROWS), 10**6)
