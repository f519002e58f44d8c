"""Slow, obvious twins of the coders, and the conditions that their codes must meet."""

import numpy as np
from hypothesis import strategies as st


def violation(X, D, Z, alpha, l2=0.0, positive=False, mask=True):
    X, D, Z = (np.asarray(array, float) for array in (np.where(mask, X, 0), D, Z))
    gradient, alpha = (mask * (X - Z @ D)) @ D.T - l2 * Z, np.reshape(alpha, (-1, 1))
    breach = np.where(
        Z != 0, np.abs(gradient - alpha * np.sign(Z)), (gradient if positive else np.abs(gradient)) - alpha
    )
    assert not positive or Z.min() >= 0
    scale = np.outer(np.linalg.norm(X, axis=1), np.sqrt((D**2).sum(axis=1) + l2))
    return (np.maximum(breach, 0) / (scale + 1e-300)).max()


def greedy(x, D, n_atoms=np.inf, epsilon=0.0):
    """Fit every atom in turn beside those already taken, and keep the best."""

    def fit(support):
        code = np.zeros(len(D))
        code[support] = np.linalg.lstsq(D[support].T, x)[0]
        return np.linalg.norm(x - code @ D), code

    support, error, code = [], np.linalg.norm(x), np.zeros(len(D))
    while len(support) < min(n_atoms, *D.shape) and error > epsilon:
        support.append(min(set(range(len(D))) - set(support), key=lambda atom: fit([*support, atom])[0]))
        error, code = fit(support)
    return code


@st.composite
def awkward_problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_atoms, width = draw(st.integers(1, 70)), draw(st.integers(1, 20))
    X, D = rng.standard_normal((6, width)), rng.standard_normal((n_atoms, width))
    kind = draw(st.sampled_from(["ties", "copies", "near copies", "low rank", "coherent", "uneven lengths"]))
    if kind == "ties":
        X, D = np.rint(X), np.rint(D)
    elif kind == "copies":
        D = np.concatenate([D, D, -D])
    elif kind == "near copies":
        D = np.concatenate([D, D + 10.0 ** -draw(st.integers(2, 14)) * rng.standard_normal(D.shape)])
    elif kind == "low rank":
        D = rng.standard_normal((n_atoms, 3)) @ rng.standard_normal((3, width))
    elif kind == "coherent":
        X, D = 1 + X / 20, 1 + D / 20
    else:
        D *= 10 ** rng.uniform(-2, 2, (n_atoms, 1))
    X[0] = D[0]
    signal_scale, atom_scale = (10.0 ** draw(st.integers(-6, 6)) for _ in range(2))
    return X * signal_scale, D * atom_scale, draw(st.sampled_from([1e-3, 0.1, 1])) * signal_scale * atom_scale
