"""Beliefs that heed the classes' known shares of the pool."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from selftaught.base.rows import Array
from selftaught.engine.beliefs import Beliefs
from selftaught.engine.pool import Pool
from selftaught.engine.scorer import add_scorers

MAX_ROWS_EXAMINED = 10_000
SHARPENINGS = (1.0, 1.5, 2.0, 3.0, 5.0, 8.0)
MAX_ADDED_HEDGE = 0.4  # any more, and a small class could not win even where the scores are sure of it


def with_prior(beliefs: Beliefs, pool: Pool, prior: Array, clarity: float) -> Beliefs:
    """With the offsets that make the pool's mean probabilities equal the given shares.

    Timid scores meet a small share with slivers from every sample, and so never predict that class. They are
    sharpened until each class gets half its share of the predictions, or nearly all of it on a clear graph.
    The hedge then takes back the confidence that this gave.
    """
    some = np.arange(0, len(pool.rows), 1 + len(pool.rows) // MAX_ROWS_EXAMINED)
    scores = beliefs.scores(pool.own(some)) - beliefs.offsets
    least_counts = prior * len(some) * np.interp(clarity, (0.7, 0.9), (0.5, 0.95))
    confidences = []
    for sharpening in SHARPENINGS:
        offsets = _matching_offsets(sharpening * scores, prior)
        probabilities = (1 - beliefs.hedge) * softmax(sharpening * scores + offsets, axis=1) + beliefs.hedge * prior
        guesses = probabilities.argmax(axis=1)
        confidences.append(probabilities.max(axis=1).mean())
        if (np.bincount(guesses, minlength=len(prior)) >= least_counts).all():
            break
    by_chance = prior[guesses].mean()
    added = np.clip((confidences[-1] - confidences[0]) / max(confidences[-1] - by_chance, 1e-6), 0, MAX_ADDED_HEDGE)
    opinions = tuple(one._replace(scorer=add_scorers([one.scorer], np.array([sharpening]))) for one in beliefs.opinions)
    hedge = float(1 - (1 - beliefs.hedge) * (1 - added))
    return replace(beliefs, opinions=opinions, offsets=offsets, hedge=hedge, base_rates=prior)


def _matching_offsets(scores: Array, prior: Array) -> Array:
    offsets = np.zeros(len(prior))
    for _ in range(300):
        step = np.log(prior / (softmax(scores + offsets, axis=1).mean(axis=0) + 1e-12))
        offsets += step
        if np.abs(step).max() < 1e-3:
            break
    return offsets
