"""The suite's data sets as the commands read them, with their features kept on disk between runs."""

import functools
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np

from experiments.datasets import folder
from experiments.harness import ROOT
from selftaught import FewLabelClassifier
from selftaught.base.fingerprint import fingerprint
from selftaught.base.labels import encode_labels
from selftaught.base.validation import draw_seed
from selftaught.data.source import Source, open_dataset
from selftaught.estimators.inputs import for_views
from selftaught.estimators.suggestion import suggest_among
from selftaught.model.index import build_index
from selftaught.model.selection import SelectionSettings, index_pool
from selftaught.storage.cache import Cache
from selftaught.views import VIEWS, view_type
from selftaught.views.networks.hub import Consent

IMAGES = ("imagenette", "flowers", "trashnet", "CIFAR", "eurosat", "steel", "malaria", "solar-cells")
IMAGES += ("signs", "kuzushiji", "alphabets")
TEXTS = ("banking", "news", "questions", "sms")
TABLES = ("penguins", "titanic")
CIFAR_PER_CLASS = 100
MAX_REMEMBERED = 60
remembered = {}


def path_of(name):
    if name == "CIFAR":
        return folder() / "cifar10-test.zip"
    return folder() / "suite" / f"{name}.{'zip' if name in IMAGES else 'csv'}"


@functools.lru_cache(maxsize=2)
def pile(name):
    """The samples, and their class numbers."""
    cache = Cache(ROOT / ".cache" / "features" / name, writable=True)
    dataset = open_dataset(for_views(Source(path_of(name), cache=cache)))
    samples, y = dataset.samples, np.unique(dataset.own_labels(), return_inverse=True)[1]
    if name == "CIFAR":
        rows = np.sort(np.concatenate([np.flatnonzero(y == label)[:CIFAR_PER_CLASS] for label in range(10)]))
        samples, y = samples.take(rows), y[rows]
    return samples, y


def probe_features(name):
    """What a user would give to logistic regression: the network's first token, at unit length."""
    samples = pile(name)[0]
    kind = view_type("dinov2" if name in IMAGES else "minilm")
    kind.network().fetch(download=True)
    tokens = kind.unfitted(samples).extraction().run(samples, None)[:, 0]
    return tokens / np.linalg.norm(tokens, axis=1, keepdims=True)


def draw_labels(y, per_class, seed):
    """As many rows from each class, but at most half of it."""
    rng = np.random.default_rng(seed)
    shuffled = [rng.permutation(np.flatnonzero(y == label)) for label in range(y.max() + 1)]
    return np.concatenate([rows[: max(1, min(per_class, len(rows) // 2))] for rows in shuffled])


def remembering(function, key):
    def recall(*arguments, **options):
        name = fingerprint(function.__qualname__, key(*arguments), options)
        remembered[name] = remembered.pop(name, None) or function(*arguments, **options)
        while len(remembered) > MAX_REMEMBERED:
            del remembered[next(iter(remembered))]
        return remembered[name]

    return recall


@contextmanager
def sharing_work():
    """Views and indexes do not depend on the labels, so draws on one pool share them. No result changes."""
    with ExitStack() as stack:
        fits = {name: view_type(name).fit for name in VIEWS}
        for name, fit_view in fits.items():
            recall = remembering(fit_view, lambda samples, seed, *_, name=name: (name, samples.digests, seed))
            stack.enter_context(patch.object(view_type(name), "fit", recall))
        for module in "selection", "pool":
            recall = remembering(build_index, lambda *given: given)
            stack.enter_context(patch(f"selftaught.model.{module}.build_index", recall))
        yield


def fit(samples, labels, features, **settings):
    """As `selftaught fit --download` does."""
    model = FewLabelClassifier(features, random_state=0, n_jobs=1, **settings)
    selection = SelectionSettings(features, model.graph, Consent(download=True), draw_seed(0), n_jobs=1)
    with sharing_work():
        targets = encode_labels(labels, model.unlabeled_marker, len(samples))[1]
        model._fit_pool(index_pool(samples, targets, selection, model.max_graph_size), samples, labels)
    return model


def suggested(samples, n, seed, model=None, labeled=None):
    """As `selftaught suggest --download` does."""
    labeled = np.zeros(len(samples), bool) if labeled is None else labeled
    with sharing_work():
        return suggest_among(
            samples, n, labeled, model, SelectionSettings("auto", "knn", Consent(download=True), seed, n_jobs=1)
        )
