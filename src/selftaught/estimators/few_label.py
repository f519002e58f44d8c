"""The front door: a scikit-learn face on views, the pool's index and an ensemble."""

import math
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from selftaught.base.errors import InputError
from selftaught.base.fingerprint import fingerprint
from selftaught.base.progress import showing_progress
from selftaught.base.rows import Array
from selftaught.base.saving import saved
from selftaught.base.threads import serial_blas
from selftaught.base.validation import check_choice, check_count, check_number, draw_seed
from selftaught.data.samples import Samples
from selftaught.data.tables.schema import Schema
from selftaught.estimators.frames import fit_on_frame, picks_columns, through
from selftaught.estimators.inputs import new_samples, note_samples, training_samples
from selftaught.estimators.semi_supervised import CLASSIFIER_FIELDS, OUTLIER_RATE, Details, SemiSupervisedClassifier
from selftaught.graphs.weights import NEIGHBORS
from selftaught.model.ensemble import Assessment, Ensemble
from selftaught.model.naming import Named, with_names
from selftaught.model.pool import Pool
from selftaught.model.revision import revise
from selftaught.model.selection import SelectionSettings, index_pool
from selftaught.model.training import Supervision, fit_ensemble
from selftaught.views import feature_names
from selftaught.views.networks.hub import Consent
from selftaught.views.shapes import LEARNING_SIDE

FARTHEST = 2.0  # between unit vectors
MAX_GRAPH_SIZE = 100_000


@saved("FewLabelDetails")
@dataclass(frozen=True)
class FewLabelDetails(Details):
    """`Details`, and a sign of classes that have no label yet. A novel sample is also `unsure`."""

    novel: Array  # unlike every label
    novelty: Array  # the higher, the more so


@saved(
    "FewLabelClassifier",
    *CLASSIFIER_FIELDS,
    *("sample_kind_", "schema_", "pool_", "ensemble_", "outlier_threshold_", "pool_key_", "reused_graph_"),
    unsaved_settings=("pretrained",),  # whoever opens the file has not asked for a download
)
class FewLabelClassifier(SemiSupervisedClassifier):
    """A classifier from a few labels and a pool of unlabeled images, sounds, texts or rows, with nothing to tune.

    It turns the samples into several kinds of features, links each sample to its neighbours in each, and
    spreads the labels along those links, by Poisson learning and by linear models. A kernel and, on tables,
    trees learn from the labels alone. The class scores are a weighted sum over features and models. The
    weights follow signs such as how cleanly the classes cut the graph and how well each label is predicted
    from the others, so it leans on the labels alone where the graph does not help.

    Args:
        features: "auto" weighs all that suit the samples; "learned", those that are learned from the pool; and
            "pretrained" is the default network alone. Or one by name: for images "patches", "texture",
            "gradients", "contrast", "pixels" or "siglip"; for vectors "standardized", "raw" or "whitened"; for texts
            "words", "characters" or "opening"; for sounds "sound-patches", "mfcc", "whisper-early" or "whisper-late".
            Or any transformer, which is used as it is if already fitted.
        graph: "knn" joins each sample to its nearest neighbours, and "sparse" codes it over them. "auto" is always
            "knn", which is the more accurate.
        method: "auto" blends. "graph" uses the propagated labels alone, and "linear" the given ones.
        class_prior: The classes' shares of the pool, if known: by class, or in the order of `classes_`.
        outlier_rate: The share of ordinary samples that may be flagged as outliers.
        max_graph_size: A larger pool is sampled for the graph, and the rest is predicted from it.
        image_shape: The shape of one image, if `X` holds flat rows.
        unlabeled_marker: The marker of unlabeled rows in `y`, beside None, NaN and blank text.
        warm_start: When only labels have changed, keep the last fit's features and graph.
        random_state: The seed.
        n_jobs: Threads; they do not change the result.
        verbose: Show progress.
        pretrained: Let the default network compete, and download it if need be. So too SigLIP (815 MB), for
            images that the labels show to be hard. Otherwise neither is ever touched.

    Attributes:
        classes_: The classes, sorted.
        transduction_: Each training row's label: the given one, or else the predicted one.
        pool_details_: What `predict_details` gives, for the training rows.
        suspect_: True for rows whose given label their neighbours contradict.
        choice_: A sentence on what was chosen, and why.

    Examples:
        >>> import numpy as np
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits()
        >>> y = np.where(np.arange(1797) < 30, digits.target, -1)
        >>> model = FewLabelClassifier(random_state=0).fit(digits.images, y)
        >>> bool((model.transduction_ == digits.target).mean() > 0.93)
        True
    """

    sample_kind_: str
    schema_: Schema | None
    pool_details_: FewLabelDetails
    _share_of_names: float | None = None  # of the vote, if a `Sorter` gave it any
    _frame_transformer: Any = None  # the fitted `features`, if they were applied to a DataFrame as it came

    def __init__(
        self,
        features: Any = "auto",
        *,
        graph: str = "auto",
        method: str = "auto",
        class_prior: Any = None,
        outlier_rate: float = OUTLIER_RATE,
        max_graph_size: int = MAX_GRAPH_SIZE,
        image_shape: tuple[int, ...] | None = None,
        unlabeled_marker: Any = -1,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        pretrained: bool = False,
    ) -> None:
        self.features = features
        self.graph = graph
        self.method = method
        self.class_prior = class_prior
        self.outlier_rate = outlier_rate
        self.max_graph_size = max_graph_size
        self.image_shape = image_shape
        self.unlabeled_marker = unlabeled_marker
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.pretrained = pretrained

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from `X`, and labels `(n,)` of which most may be missing.

        `X` holds vectors `(n, d)`, dense or sparse; images `(n, h, w[, c])`; PIL images, or the paths of image,
        sound or `.txt` files; strings; or a DataFrame's mixed columns.
        """
        self._check_settings()
        self._frame_transformer = None
        if picks_columns(self.features, X):
            self._frame_transformer = fit_on_frame(self.features, X, self.random_state)
            X = through(self._frame_transformer, X)
        samples = training_samples(self, X)
        supervision = Supervision(self._check_labels(y, len(samples)), self._check_prior(), self.method)
        has_same_settings = self.warm_start and getattr(self, "pool_key_", None) == self._pool_key()
        self.reused_graph_ = has_same_settings and self.pool_.holds(samples)
        with showing_progress(self.verbose), serial_blas:
            pool = self.pool_ if self.reused_graph_ else self._new_pool(samples, supervision)
            self._learn(pool, samples, supervision)
        return self

    def predict_details(self, X: Any) -> FewLabelDetails:
        """Labels with their confidence, runner-up, flags, novelty and nearest labeled training row."""
        return self._predict_details(X)

    @property
    def choice_(self) -> str:
        return self.pool_.choice.reason

    @property
    def suspect_(self) -> Array:
        suspect = np.zeros(len(self.transduction_), bool)
        suspect[self.ensemble_.labeled_rows] = self.ensemble_.suspect
        return suspect

    def _new_pool(self, samples: Samples, supervision: Supervision) -> Pool:
        features, consent = self.features if self._frame_transformer is None else "auto", Consent(self.pretrained)
        settings = SelectionSettings(features, self.graph, consent, draw_seed(self.random_state), self.n_jobs)
        return index_pool(samples, supervision.targets, settings, self.max_graph_size)

    def _fit_pool(self, pool: Pool, samples: Samples, y: Array, last: Any = None, named: Named | None = None) -> None:
        """Learn on a pool of these samples. If the `last` model has the same classes, its weights are kept."""
        note_samples(self, samples)
        supervision = Supervision(self._check_labels(y, len(samples)), self._check_prior(), self.method)
        can_revise = getattr(last, "pool_", None) is pool and last.ensemble_.warm_start is not None
        can_revise = can_revise and np.array_equal(last.classes_, self.classes_)
        with serial_blas:
            self._learn(pool, samples, supervision, last if can_revise else None, named)

    def _learn(
        self, pool: Pool, samples: Samples, supervision: Supervision, last: Any = None, named: Named | None = None
    ) -> None:
        self.pool_ = pool
        self.pool_key_: str | None = self._pool_key()
        self.outlier_threshold_ = float(np.quantile(pool.leading.index.isolation, 1 - self.outlier_rate))
        if samples.handy_size and all(view.image_size() == samples.handy_size for view in pool.choice.views.values()):
            self.sample_shape_ = (*samples.handy_size, *samples.shape[2:])  # no view looks at more
            self.n_features_in_ = math.prod(self.sample_shape_)
        earlier: Ensemble | None = last and last.ensemble_
        targets = supervision.targets if named is None else np.where(named.is_anchor, -1, supervision.targets)
        may_revise = earlier is not None and self.method != "linear"
        if may_revise and (
            revised := revise(last.ensemble_, last.pool_details_, pool, samples, supervision.targets, self.n_jobs)
        ):
            self.ensemble_, assessment = revised
            self._share_of_names = last._share_of_names
            return self._conclude(targets, self._details(assessment))
        self.ensemble_ = fit_ensemble(pool, samples, supervision, self.n_jobs, earlier)
        rows = self.ensemble_.labeled_rows
        if named is not None:
            ensemble, self._share_of_names = with_names(self.ensemble_, pool, named, targets)
            self.ensemble_ = replace(ensemble, suspect=ensemble.suspect & ~named.is_anchor[rows])
        if earlier is not None and len(earlier.labeled_rows) < len(rows) and np.isin(earlier.labeled_rows, rows).all():
            added = np.setdiff1d(rows, earlier.labeled_rows)
            assessment = self.ensemble_.assess_pool(pool, samples, self.n_jobs, added, last.pool_details_.probabilities)
            assessment = assessment.or_nearer(last.pool_details_.nearest_labeled, last.pool_details_.novelty)
        else:
            assessment = self.ensemble_.assess_pool(pool, samples, self.n_jobs)
        self._conclude(targets, self._details(assessment))

    def _check_settings(self) -> None:
        check_features(self.features)
        check_choice("graph", self.graph, ["auto", *NEIGHBORS])
        check_choice("method", self.method, ["auto", "graph", "linear"])
        check_number("outlier_rate", self.outlier_rate, 0, 1)
        check_count("max_graph_size", self.max_graph_size, 2)

    def _check_prior(self) -> Array | None:
        given = self.class_prior
        if given is None:
            return None
        if hasattr(given, "keys"):  # a dict, or a pandas Series
            given = [given[name] for name in self.classes_] if set(given.keys()) == set(self.classes_) else []
        prior = np.array(given, float)
        if prior.shape != self.classes_.shape or not (np.isfinite(prior) & (prior > 0)).all():
            raise InputError(f"class_prior needs one share above 0 for each of {self.classes_.tolist()}.")
        return prior / prior.sum()

    def _pool_key(self) -> str:
        """Stands for the settings that shape the pool."""
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else None
        return fingerprint(
            self.features, self.pretrained, self.graph, self.max_graph_size, self.sample_shape_, self.schema_, seed
        )

    def _predict_details(self, X: Any) -> FewLabelDetails:
        with showing_progress(self.verbose):
            return self._details_of(new_samples(self, X))

    def _handy_side(self) -> int | None:
        return LEARNING_SIDE if isinstance(self.features, str) else None

    def _details_of(self, samples: Samples) -> FewLabelDetails:
        with serial_blas:
            return self._details(self.ensemble_.assess(self.pool_, samples, self.n_jobs))

    def _details(self, assessment: Assessment) -> FewLabelDetails:
        isolation = np.where(assessment.blank, FARTHEST, assessment.isolation)
        outlier = (isolation > self.outlier_threshold_) | assessment.blank
        novel = assessment.novelty > self.ensemble_.novelty_threshold
        ranked = self._rank(assessment.probabilities, unreached=(assessment.reach < 0.5) | novel | assessment.blank)
        return FewLabelDetails(*ranked, outlier, isolation, assessment.nearest_labeled, novel, assessment.novelty)

    def _features_of(self, samples: Samples) -> Array:
        return self.pool_.choice.embed(samples, self.n_jobs)[0]

    def _labeled_features(self) -> tuple[Array, Array]:
        return self.ensemble_.labeled_rows, self.pool_.leading.index.points[self.ensemble_.models[0].labeled_nodes]

    def _summary(self) -> str:
        if self._share_of_names is None:
            return self.choice_
        return f"{self.choice_} The classes' names have {self._share_of_names:.0%} of the vote."

    def _suspects(self) -> Array:
        return self.suspect_

    def _candidates(self) -> list[Any]:
        return self.pool_.choice.candidates

    def _atoms(self) -> Array | None:
        shown = (view.atoms() for view in self.pool_.choice.views.values())
        return next((atoms for atoms in shown if atoms is not None), None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def check_features(features: Any) -> None:
    if not hasattr(features, "transform"):
        check_choice("features", features, feature_names())
