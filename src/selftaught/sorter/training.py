"""Fitting a model on a dataset, with what can be kept of the last run's features and graph."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from selftaught.base.errors import InputError
from selftaught.base.rows import Array
from selftaught.base.threads import serial_blas
from selftaught.base.validation import draw_seed
from selftaught.data.dataset import Dataset
from selftaught.data.labels.reading import JUNK, has_label
from selftaught.data.predictions import Predictions
from selftaught.data.samples import Samples
from selftaught.data.source import DEFAULT_SIDE, open_dataset
from selftaught.estimators.few_label import MAX_GRAPH_SIZE
from selftaught.estimators.inputs import note_scale
from selftaught.model.naming import Named, anchor_targets
from selftaught.model.outside import prune_places
from selftaught.model.pool import Pool
from selftaught.model.selection import (
    N_FIRST,
    SelectionSettings,
    choose_again,
    index_in_stages,
    index_pool,
    is_outgrown,
    without_coarse,
)
from selftaught.model.similarity import SimilarityIndex
from selftaught.sorter.namer import Namer, is_unclear
from selftaught.sorter.reading import open_like
from selftaught.sorter.run import Run, to_predictions
from selftaught.sorter.settings import Settings
from selftaught.sorter.words import Words
from selftaught.views import network_views, view_type
from selftaught.views.networks.hub import NetworkSpec

SLOW_MILLISECONDS = 30_000  # of a network's work, beyond which a person is shown the pile in stages
MIN_TO_READ_ASIDE = 10  # labels; with fewer, a pile may seem unclear only because some class has yet to be met
MAX_FOR_NAMES = 20  # labels in the smallest class; with more, names get too little of the vote to be worth reading


class Trainer:
    """The papers' methods need no pool. They get one only to tell what is alike, and what to ask."""

    def __init__(self, dataset: Dataset, settings: Settings, features: Any, last_run: Run | None) -> None:
        self.dataset, self.settings, self.model_settings, self.features = dataset, settings, settings.model, features
        self.last_run = None if settings.fresh else last_run
        self.pool: Pool | None = None
        self.is_patient = True  # or else a first answer from names will do, and the caller sees to `read_more`
        self.wants_names = False  # whether the last fit did without typed names, until the caller does `read_names`
        self.declared: dict[str, str] = {}  # the classes that were named beforehand, with their descriptions
        self._networks = {
            name: network
            for name in network_views()
            if view_type(name).suits(dataset.samples) and (network := view_type(name).network())
        }
        self._defaults = [network for name, network in self._networks.items() if not view_type(name).is_reserve]
        self._has_network = any(map(settings.consent.has, self._defaults))
        self._lacked: list[str] = []  # by the run whose features are kept
        self._earlier: Pool | None = None
        self._is_graph_kept = False
        if (run := self.last_run) is not None and self._can_reuse(run) and self._is_like(run):
            self._read(dataset.samples.reshaped(run.model.sample_shape_))  # new files may change the usual size
            if not is_outgrown(run.model.pool_.choice, len(self._joined)):
                self._earlier, self._has_network = run.model.pool_, run.metadata.had_network
                self._lacked = run.metadata.lacked_networks
                return
        self._read(dataset.samples)

    @property
    def had_network(self) -> bool:
        consent = self.settings.consent
        may_download = consent.download or any(map(consent.may_download, self._defaults))
        return self._has_network or (self.model_settings.is_few_label and may_download)

    @property
    def lacked_networks(self) -> list[str]:
        consent = self.settings.consent
        missing = {name: network for name, network in self._networks.items() if not consent.has(network)}
        return [name for name, network in missing.items() if network in consent.answers or name in self._lacked]

    @property
    def networks(self) -> list[NetworkSpec]:
        """Those that suit the pile."""
        return list(dict.fromkeys(self._networks.values()))

    @property
    def keeps_features(self) -> bool:
        """Unless others were asked for."""
        is_asked = self.settings.features or self.settings.consent.download or self.settings.seed is not None
        return self._earlier is not None or not is_asked or (self.last_run is not None and self._is_same_method())

    @property
    def has_options(self) -> bool:
        if not self.model_settings.is_few_label or self.pool is None:
            return False
        may_refine = any(view_type(name).refines in self.pool.choice.views for name in self._networks)
        return len(self.pool.choice.candidates) > 1 or (may_refine and self.model_settings.features == "pretrained")

    @property
    def all_samples(self) -> tuple[Samples, ...]:
        return self.samples, self._joined

    @cached_property
    def namer(self) -> Namer:
        return Namer(Words(self._joined, self.settings.consent))

    def can_fit(self, labels: Mapping[int, str]) -> bool:
        """Whether two classes have a label, or a name that can be used."""
        return len(set(labels.values()) - {JUNK}) >= 2 or (bool(self.declared) and self._uses_names(labels))

    def index(self, labels: Mapping[int, str]) -> Pool:
        """Features and graph, for which no label is needed."""
        if self.pool is None:
            targets = self._targets(labels, with_hints=self._earlier is None)
            pool = index_pool(self._joined, targets, self._selection, MAX_GRAPH_SIZE, self._earlier)
            self._is_graph_kept, self.pool = pool is self._earlier, self._placed(pool)
        return self.pool

    def stages(self, labels: Mapping[int, str]) -> Iterator[Pool] | None:
        """Pools of more and more of the pile, if a network would be slow to read it all."""
        names = [name for name in self._networks if self.model_settings.features in ("auto", "pretrained", name)]
        names = [name for name in names if not view_type(name).is_reserve or name == self.model_settings.features]
        names = without_coarse(names, len(self._joined))
        if self._earlier is not None or not (names and self.model_settings.is_few_label):
            return None
        kind: Any = view_type(names[0])
        consent, samples = self.settings.consent, self._joined
        if len(samples) * kind.cost <= SLOW_MILLISECONDS or N_FIRST + len(labels) > len(samples) / 4:
            return None
        if not (consent.has if self.is_patient else consent.grants)(kind.network()):
            return None
        if kind.unfitted(samples).extraction().is_stored(samples):
            return None
        targets = self._targets(labels, with_hints=True)
        return map(self._placed, index_in_stages(samples, targets, self._selection, MAX_GRAPH_SIZE, kind.name))

    def new_pool(self, labels: Mapping[int, str]) -> Pool:
        pool, targets = self.index(labels), self._targets(labels, with_hints=True)
        return self._placed(choose_again(pool, self._joined, targets, self._selection, MAX_GRAPH_SIZE))

    def fit(
        self, labels: Mapping[int, str], prior: dict[str, float] | None = None, last: Any = None
    ) -> tuple[Any, Predictions]:
        """A new model. With the `last`, a quick one, which keeps the weights of the last full fit."""
        taught = y = self._taught(labels)
        named, self.wants_names = None, False
        if self.model_settings.is_few_label and self._has_names_now(labels, pool := self.index(labels)):
            self.namer.naming(self._classes(labels), pool)
            if self.namer.wants_more and self.is_patient and not pool.is_partial:
                self.pool = pool = self.read_more(labels)
            y, named = self._with_anchors(taught, self._classes(labels), pool)
        prior = self.model_settings.class_prior if prior is None else prior
        if prior and self.declared:
            prior = prior_for(prior, y[has_label(y)].tolist())
        model = replace(self.model_settings, class_prior=prior).build(self.features)
        if self.model_settings.is_few_label:
            model._fit_pool(pool, self._joined, y, last, named)
        else:
            model.fit(self._joined.values(), taught, **self._fit_options)
            note_scale(model, self._joined)
        predictions = to_predictions(
            model.pool_details_, model.classes_, taught[: len(self.samples)], model._suspects()
        )
        return model, predictions.with_junk([row for row, label in labels.items() if label == JUNK])

    def read_names(self, labels: Mapping[int, str]) -> None:
        self.namer.naming(self._classes(labels), self.index(labels))

    def read_more(self, labels: Mapping[int, str]) -> Pool:
        """After a first answer from names. The network has then seen the whole pile, so it competes as a view too."""
        pool = self.index(labels)
        self.namer.read_more(pool)
        is_new = self.model_settings.features == "auto" and self.namer.words.view.name not in pool.choice.views
        return self.new_pool(labels) if is_new else pool

    def similarity(self, model: Any) -> SimilarityIndex:
        """Among DATA's own samples, with the spaces weighed as the model weighs them, if it does."""
        pool = self.index({})
        if len(self._joined) > len(self.samples):
            pool = pool.before(len(self.samples))
        index = SimilarityIndex.without_labels(pool, self.samples)
        return index._replace(shares=model.ensemble_.shares) if hasattr(model, "ensemble_") else index

    def summary(self, model: Any, *, with_reuse: bool = False) -> str:
        sentences = [self._reuse(), model._summary()] if with_reuse else [model._summary()] if model else []
        return "\n".join(filter(None, [self.dataset.remark, " ".join(filter(None, sentences))]))

    def prune(self) -> None:
        self.samples.store.prune(self._joined.digests)
        if (cache := self.samples.store.cache) is not None and self.pool is not None:
            prune_places(cache, self.pool.outside)

    @property
    def _selection(self) -> SelectionSettings:
        features = self.features if self.model_settings.is_few_label and self.features is not None else "auto"
        graph, seed = self.model_settings.graph or "auto", draw_seed(self.model_settings.seed)
        return SelectionSettings(features, graph, self.settings.consent, seed, n_jobs=None)

    def _placed(self, pool: Pool) -> Pool:
        with serial_blas:
            return pool.with_outside(self._joined, n_jobs=None)

    def _targets(self, labels: Mapping[int, str], *, with_hints: bool) -> Array:
        """The class numbers by which features are chosen. Hints stand in for the labels of classes that have none."""
        if with_hints and (missing := self.declared.keys() - labels.values()) and self._uses_names(labels):
            hints = self.namer.hints(self._classes(labels))
            labels = {row: name for row, name in hints.items() if name in missing} | dict(labels)
        labels = {row: name for row, name in labels.items() if name != JUNK}
        classes, numbers = np.unique(list(labels.values()), return_inverse=True)
        targets = np.full(len(self._joined), -1)
        if len(classes) >= 2:
            targets[list(labels)] = numbers
        return targets

    def _classes(self, labels: Mapping[int, str]) -> dict[str, str]:
        return {name: self.declared.get(name, "") for name in sorted({*self.declared, *labels.values()} - {JUNK})}

    def _uses_names(self, labels: Mapping[int, str]) -> bool:
        """Whoever names features or a method gets no network beside them, unless they declare classes too."""
        is_default = (self.model_settings.features, self.model_settings.method) == ("auto", "auto")
        if not self.model_settings.is_few_label or not (self.declared or is_default):
            return False
        return self.namer.serves(self._classes(labels), bool(self.declared))

    def _has_names_now(self, labels: Mapping[int, str], pool: Pool) -> bool:
        """Typed names count if they cost little, or the pile is unclear without them. No person waits for them."""
        if not self._uses_names(labels):
            return False
        if self.declared or self.namer.is_free(pool):
            return True
        if not self.is_patient and (pool.is_partial or len(labels) < MIN_TO_READ_ASIDE):
            return False
        if min(Counter(name for name in labels.values() if name != JUNK).values()) > MAX_FOR_NAMES:
            return False
        if not is_unclear(pool, self._targets(labels, with_hints=False)):
            return False
        self.wants_names = not (self.is_patient or self.namer.has_named(self._classes(labels), pool))
        return not self.wants_names

    def _with_anchors(self, taught: Array, classes: dict[str, str], pool: Pool) -> tuple[Array, Named]:
        naming, is_given = self.namer.naming(classes, pool), has_label(taught)
        names = np.array([*classes, None], object)
        targets = np.full(len(taught), -1)
        targets[is_given] = np.searchsorted(list(classes), taught[is_given].astype(str))
        targets = anchor_targets(pool, naming, targets)
        naming = naming.take(np.unique(targets[targets >= 0]).tolist())
        return names[targets], Named(naming, (targets >= 0) & ~is_given, bool(self.declared))

    def _taught(self, labels: Mapping[int, str]) -> Array:
        taught = np.full(len(self._joined), None)
        taught[list(labels)] = [None if label == JUNK else label for label in labels.values()]
        return taught

    def _can_reuse(self, run: Run) -> bool:
        lacked = [network for name, network in self._networks.items() if name in run.metadata.lacked_networks]
        return self.model_settings.can_reuse(run, self._has_network) and not any(map(self.settings.consent.has, lacked))

    def _is_same_method(self) -> bool:
        run = self.last_run
        return (
            run is not None
            and not self.model_settings.is_few_label
            and run.metadata.signature == self.model_settings.signature()
        )

    def _is_like(self, run: Run) -> bool:
        samples, model = self.dataset.samples, run.model
        if not run.metadata.overlaps(samples) or run.metadata.columns != self.dataset.columns:
            return False
        if samples.schema != model.schema_ or samples.kind.name != model.sample_kind_:
            return False
        is_resizable = len(samples.shape) > 1 and self.settings.source.max_side == run.metadata.max_side
        return is_resizable or samples.shape == model.sample_shape_

    def _read(self, samples: Samples) -> None:
        """DATA's samples, and any more that are to be learned from."""
        self.samples, self._joined = samples, samples
        self._fit_options: dict[str, Any] = {}
        if self.settings.more is None:
            return
        if self.model_settings.method == "src":
            raise InputError("--method src uses no unlabeled data; with --unlabeled, try --method bootstrap.")
        source = replace(self.settings.source.beside(self.settings.more), scale=samples.scale, kind=samples.kind.name)
        if self.model_settings.method == "self-taught" and len(samples.shape) > 1:
            # If DATA was reduced, images of its kind must be too. Small DATA leaves room to cut patches from larger.
            side = max(samples.shape[:2])
            side = side if side == (source.max_side or DEFAULT_SIDE) else max(4 * DEFAULT_SIDE, side)
            self._fit_options = {"X_unlabeled": open_dataset(replace(source, max_side=side)).samples.read()}
            return
        source = replace(source, handy_side=samples.handy_size and max(samples.handy_size))
        self._joined = samples.joined(open_like(source, samples.shape, samples.schema, self.dataset.columns).samples)

    def _reuse(self) -> str:
        run = self.last_run
        if self._is_graph_kept:
            return "Kept the last fit's features and graph (--fresh chooses again). That fit:"
        if self._earlier is not None:
            kept = "Kept the last fit's features (--fresh chooses again)"
            return f"{kept}; the data has changed, and its graph with it. That fit:"
        if run is None or not self.model_settings.is_few_label:
            return ""
        if self._can_reuse(run) and self.settings.source.max_side == run.metadata.max_side:
            return "The data has changed since the last fit, so all was learned again."
        return "The options differ from the last fit's, or a network is new, so all was learned again."


def prior_for(shares: dict[str, float], labels: Iterable[str]) -> dict[str, float]:
    """Classes come and go while a person works. A new one gets the mean share."""
    usual = np.mean(list(shares.values()) or [1]).item()
    return {name: shares.get(name, usual) for name in sorted(set(labels) - {JUNK}) if shares}
