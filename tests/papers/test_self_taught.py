import numpy as np
import pytest
from sklearn.datasets import load_sample_images
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from selftaught import RBM, SESM, DictionaryLearner, SelfTaughtClassifier, Stack, compatibility
from selftaught.papers import svm

ATOMS = DictionaryLearner(40, normalize="samples", max_steps=15)


@pytest.mark.parametrize(
    ("features", "classifier"),
    [
        (ATOMS, "linear"),
        (ATOMS, "rbf"),
        (ATOMS, "sparse-kernel"),
        (SESM(40, max_steps=400), KNeighborsClassifier(1)),
        (RBM(40, max_steps=1500), RidgeClassifier(0.01)),
        (Stack([PCA(20), PCA(15)]), None),
    ],
)
def test_any_encoder_with_any_classifier(digits, features, classifier):
    model = SelfTaughtClassifier(features, classifier, random_state=0)
    model.fit(digits.images[:500], np.where(np.arange(500) < 300, digits.y[:500], -1))
    assert model.score(digits.images[500:], digits.y[500:]) > 0.65


@pytest.mark.parametrize("n_classes", [2, 4])
def test_stored_arrays_give_the_svms_own_margins(digits, n_classes):
    X, y = digits.X[digits.y < n_classes], digits.y[digits.y < n_classes]
    ours = svm._fit("rbf", X, y, 10, 0.5, 0)
    theirs = SVC(C=10, gamma=0.5, decision_function_shape="ovo").fit(X / ours.scale, y)
    expected = theirs.decision_function(X / ours.scale).reshape(len(X), -1) * (-1 if n_classes == 2 else 1)
    np.testing.assert_allclose(ours.linear.scores(ours.kernel(X / ours.scale, ours.support)), expected, atol=1e-3)
    np.testing.assert_array_equal(ours.scores(X).argmax(axis=1), y)


def test_sources_of_other_sizes(digits):
    def fit(source):
        return SelfTaughtClassifier(ATOMS, random_state=0).fit(digits.images[:100], digits.y[:100], X_unlabeled=source)

    china, flower = load_sample_images().images
    larger_digits = np.kron(digits.images[100:], np.ones((2, 2)))
    photos, resized = (
        compatibility(fit(source).features_, digits.images) for source in ([china, flower[:99, :, 0]], larger_digits)
    )
    assert 0.2 < photos < resized - 0.1
    with pytest.raises(ValueError, match="Only images can be made to fit"):
        fit(np.ones((5, 7)))


def test_a_fitted_encoder_is_left_alone(digits):
    encoder = PCA(10).fit(digits.X[:50])
    assert SelfTaughtClassifier(encoder).fit(digits.X, digits.few).features_.n_samples_ == 50


def test_a_given_classifier_sees_the_real_class_names(digits):
    y = np.where(digits.y == 0, "zero", "other")
    model = SelfTaughtClassifier(PCA(10), RidgeClassifier(class_weight={"zero": 2})).fit(digits.X, y)
    assert model.classifier_.classes_.tolist() == ["other", "zero"] and model.score(digits.X, y) > 0.95
