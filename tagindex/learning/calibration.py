"""What the validation items decide: scores by distance, the threshold and the radius."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import expit

from tagindex.hits import owners
from tagindex.kernels import Floats, Rows
from tagindex.learning.logistic import fit_line
from tagindex.learning.survey import Shard
from tagindex.model import Model
from tagindex.scoring.ranker import Block, Cut, Ranker
from tagindex.scoring.selection import Scored
from tagindex.vocabulary import Edits, Vocabulary

_PULLS = 0.01, 0.2, 0.6
_SMOOTHING = 20  # The observations at each distance that the logistic curve counts for.


def calibrated(model: Model, validation: Shard) -> Model:
    """The model with everything that is chosen on items that it has not seen."""
    features, truth = validation.inputs(), validation.tags
    known, hidden = split_tags(truth, np.random.default_rng(model.settings.seed))
    encoding = model.hash_function(features)
    predicting = Block(features, encoding, encoding.signal, None, Rows.empty(validation.size))
    completing = predicting._replace(known=Rows.of(known), excluded=Rows.of(known))
    vocabulary = Vocabulary(model.tags, Edits())
    few = Cut(vocabulary.unblocked, top_k=5)
    many = few._replace(top_k=16 + 3 * truth.nnz // max(validation.size, 1))

    nearest = Ranker(model, vocabulary).by_distance(predicting, many)
    completed = {
        pull: Ranker(replace(model, pull=pull), vocabulary).by_distance(completing, few)
        for pull in _PULLS
    }
    pull = max(_PULLS, key=lambda pull: _gain(completed[pull], hidden))
    model = replace(
        model,
        prediction_scores=distance_scores(nearest, truth, model.bits),
        completion_scores=distance_scores(completed[pull], hidden, model.bits),
        radius=best_radius(nearest, truth, model.bits),
        pull=pull,
    )
    predicted = Ranker(model, vocabulary).rescored(predicting, many)
    return replace(model, threshold=best_threshold(predicted, truth, model.settings.precision))


def _gain(hits: Scored, truth: sparse.csr_array) -> float:
    """The sum of the right hits' reciprocal ranks."""
    items = owners(hits.offsets)
    ranks = 1 + np.arange(len(items)) - hits.offsets[items]
    return float(np.sum(are_true(truth, items, hits.tags) / ranks))


def are_true(truth: sparse.csr_array, items: NDArray, tags: NDArray) -> NDArray[np.bool_]:
    if not items.size:
        return np.zeros(items.shape, np.bool_)
    return np.asarray(truth[items.ravel(), tags.ravel()]).reshape(items.shape) > 0


def split_tags(
    tags: sparse.csr_array, random: np.random.Generator
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Known and hidden tags. An item hides at least one and, if it has two, knows at least one."""
    sizes, items = np.diff(tags.indptr), owners(tags.indptr)
    rank = np.empty(tags.nnz, np.intp)
    rank[np.argsort(items + random.random(tags.nnz))] = np.arange(tags.nnz) - tags.indptr[items]
    known_sizes = np.minimum(1 + random.random(len(sizes)) * (sizes - 1), sizes - 1).astype(int)
    known = tags.copy()
    known.data = (rank < known_sizes[items]).astype(np.float32)
    known.eliminate_zeros()
    return known, tags - known


def distance_scores(hits: Scored, truth: sparse.csr_array, bits: int) -> Floats:
    """The probability at each distance, never rising. An item's first five tags count most."""
    items = owners(hits.offsets)
    weights = np.where(np.arange(len(items)) - hits.offsets[items] < 5, 1, 0.02)
    seen = np.bincount(hits.distances, weights, bits + 1)
    right = np.bincount(hits.distances, weights * are_true(truth, items, hits.tags), bits + 1)
    nearness = np.linspace(2, -6, bits + 1)  # The weak prior crosses one half at a quarter.
    slope, intercept = fit_line(nearness, seen, right, prior=(2, 0), penalty=0.5)
    curve = expit(slope * nearness + intercept)
    shares = (right + _SMOOTHING * curve) / (seen + _SMOOTHING)
    fitted = isotonic_regression(shares, weights=seen + _SMOOTHING, increasing=False)
    return fitted.x.astype(np.float32)


def best_radius(hits: Scored, truth: sparse.csr_array, bits: int) -> int:
    """The radius with the best micro-F1."""
    if not len(hits.tags):
        return bits // 4
    found = np.bincount(hits.distances, minlength=bits + 1).cumsum()
    right = np.bincount(
        hits.distances, are_true(truth, owners(hits.offsets), hits.tags), bits + 1
    ).cumsum()
    f1 = right / (found + truth.nnz + 1)
    best = np.flatnonzero(f1 == f1.max())
    return int(best[len(best) // 2] if best[-1] < bits else best[0])


def best_threshold(hits: Scored, truth: sparse.csr_array, precision: float | None) -> float:
    """The score from which tags are assigned: for the best micro-F1, or for `precision`."""
    order = np.argsort(-hits.scores, kind="stable")
    scores = hits.scores[order].astype(np.float64)
    right = are_true(truth, owners(hits.offsets), hits.tags)[order].cumsum()
    found = np.arange(1, len(scores) + 1)
    if precision is None:
        # For calibrated scores the best threshold is half the best F1, and that is steadier
        # than the place where the best F1 happened to fall.
        f1 = (2 * right + 4) / (found + truth.nnz + 5)
        return round(float(f1.max(initial=0.02) if len(f1) else 0.8) / 2, 4)
    margin = np.sqrt(precision * (1 - precision) / found)  # One standard error.
    can_cut = np.diff(scores, append=-1) < 0
    enough = can_cut & (np.minimum(right / found - margin, scores.cumsum() / found) >= precision)
    return round(float(scores[enough][-1]) if enough.any() else (1 + precision) / 2, 6)
