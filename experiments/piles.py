"""The suite's data sets as the commands read them, with their features kept on disk between runs."""

import csv
import functools
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd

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
from selftaught.storage.safe_writes import replacing
from selftaught.views import VIEWS, view_type
from selftaught.views.networks.hub import Consent

IMAGES = ("imagenette", "flowers", "trashnet", "CIFAR", "eurosat", "steel", "malaria", "solar-cells")
IMAGES += ("signs", "kuzushiji", "alphabets")
TEXTS = ("banking", "news", "questions", "sms")
TABLES = ("penguins", "titanic")
LANGUAGES = ("eng", "deu", "spa", "rus", "arb", "zho")  # the same sentences in each
MIXTURES = {"mixed": np.full(6, 1 / 6), "mostly-eng": [0.75, *[0.05] * 5]}  # the chance of each language
IDLE = ", idle columns"  # after the name of a set of texts
CIFAR_PER_CLASS = 100
MAX_REMEMBERED = 60
remembered = {}


def path_of(name):
    if name == "CIFAR":
        return folder() / "cifar10-test.zip"
    if name in (*LANGUAGES, *MIXTURES):
        return write_language(name)
    if name.endswith(IDLE):
        return write_with_idle_columns(name.removesuffix(IDLE))
    return folder() / "suite" / f"{name}.{'zip' if name in IMAGES else 'csv'}"


def write_language(name):
    """A table of one language's sentences and topics. A mixture has each sentence once, in a language drawn for it."""
    with (folder() / "languages.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    versions = [[(row["text"], row["label"]) for row in rows if row["language"] == one] for one in LANGUAGES]
    chances = MIXTURES[name] if name in MIXTURES else np.array(LANGUAGES) == name
    drawn = np.random.default_rng(0).choice(len(LANGUAGES), len(versions[0]), p=chances)
    path = ROOT / ".cache" / "languages" / f"{name}.csv"
    with replacing(path) as (draft,), draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *(versions[one][row] for row, one in enumerate(drawn))])
    return path


def write_with_idle_columns(name):
    """A set of texts, beside four columns that say nothing of any class."""
    frame, rng = pd.read_csv(path_of(name)), np.random.default_rng(0)
    numbers = {column: rng.standard_normal(len(frame)) for column in ("amount", "age")}
    categories = {
        column: rng.choice(list(values), len(frame)) for column, values in (("plan", "ab"), ("region", "nesw"))
    }
    path = ROOT / ".cache" / "idle" / f"{name}.csv"
    with replacing(path) as (draft,):
        frame.assign(**numbers, **categories).to_csv(draft, index=False)
    return path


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


def network_for(name):
    """The name of the view through the network that suits a set."""
    if name in IMAGES:
        return "dinov2"
    return "multilingual" if name != "eng" and name in (*LANGUAGES, *MIXTURES) else "minilm"


def probe_features(name):
    """What a user would give to logistic regression: the network's first token, at unit length."""
    samples = pile(name)[0]
    kind = view_type(network_for(name))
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
def sharing_work(has_reserve=False):
    """Views and indexes do not depend on the labels, so draws on one pool share them. That changes no result.

    SigLIP takes part only if it `has_reserve`.
    """
    with ExitStack() as stack:
        if not has_reserve:
            stack.enter_context(patch.object(view_type("siglip"), "suits", lambda _: False))
        fits = {name: view_type(name).fit for name in VIEWS}
        for name, fit_view in fits.items():
            recall = remembering(fit_view, lambda samples, seed, *_, name=name: (name, samples.digests, seed))
            stack.enter_context(patch.object(view_type(name), "fit", recall))
        for module in "selection", "pool":
            recall = remembering(build_index, lambda *given: given)
            stack.enter_context(patch(f"selftaught.model.{module}.build_index", recall))
        yield


def fit(samples, labels, features, has_reserve=False, **settings):
    """As `selftaught fit --download` does in a new run, where SigLIP has to pass its screening, whatever is cached."""
    model = FewLabelClassifier(features, random_state=0, n_jobs=1, **settings)
    selection = SelectionSettings(features, model.graph, Consent(download=True), draw_seed(0), n_jobs=1)
    with sharing_work(has_reserve), patch("selftaught.model.selection._is_at_hand", return_value=False):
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
