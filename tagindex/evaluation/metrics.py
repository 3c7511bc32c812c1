"""The metrics, each from 0 to 1, as scikit-learn and napkinXC define them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tagindex.evaluation.pairs import Mask, Numbers, Pairs

CUTS = (1, 3, 5, 10)
DEPTH = 20  # How far down each ranking mean average precision looks.
CALIBRATION_BINS = 10


def ratio(part: ArrayLike, whole: ArrayLike) -> NDArray[np.float64]:
    """Zero where `whole` is zero."""
    return np.divide(part, whole, out=np.zeros(np.shape(part)), where=np.not_equal(whole, 0))


def rounded(value: ArrayLike) -> float:
    return round(float(np.asarray(value)), 6)


def inverse_propensities(counts: Numbers, item_count: int) -> NDArray[np.float64]:
    """Each tag's weight by Jain et al. (2016), with their usual A = 0.55 and B = 1.5."""
    return 1 + max(np.log(item_count) - 1, 0) * (2.5 / (counts + 1.5)) ** 0.55


def ranking_metrics(ranked: Pairs, truth: Pairs, weights: NDArray) -> dict[str, float]:
    """How near the top the true tags stand. Every item must have a true tag."""
    right = ranked.within(truth)
    hits, ranks = ranked[right], ranked.ranks[right]
    sizes = truth.sizes[hits.items]
    gains = 1 / np.log2(np.arange(max(CUTS)) + 2)
    ideal = truth.sorted_by(-weights[truth.tags])
    figures: dict[str, ArrayLike] = {}
    for k in CUTS:
        top = ranks < k
        best_gains = gains.cumsum()[np.minimum(sizes[top], k) - 1]
        best_weight = weights[ideal.tags[ideal.ranks < k]].sum()
        figures |= {
            f"precision@{k}": top.sum() / k / truth.item_count,
            f"recall@{k}": (1 / sizes[top]).sum() / truth.item_count,
            f"ndcg@{k}": (gains[ranks[top]] / best_gains).sum() / truth.item_count,
            f"ps_precision@{k}": weights[hits.tags[top]].sum() / best_weight,
            f"coverage@{k}": len(np.unique(hits.tags[top])) / len(np.unique(truth.tags)),
        }
    precisions = (hits.ranks + 1) / (ranks + 1) / np.minimum(sizes, DEPTH)
    figures[f"map@{DEPTH}"] = precisions[ranks < DEPTH].sum() / truth.item_count
    counts, scores, rights = calibration_bins(ranked, right)
    figures["calibration_error"] = ratio(np.abs(scores - rights).sum(), counts.sum())
    return {name: rounded(value) for name, value in figures.items()}


def calibration_bins(ranked: Pairs, right: Mask) -> tuple[NDArray, NDArray, NDArray]:
    """The top five scores in equal bins: each bin's count, sum of scores and right answers."""
    top = ranked.ranks < 5
    scores = ranked.scores[top]
    bins = np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1].searchsorted(scores)
    return (
        np.bincount(bins, minlength=CALIBRATION_BINS),
        np.bincount(bins, scores, CALIBRATION_BINS),
        np.bincount(bins, right[top], CALIBRATION_BINS),
    )


def tag_tallies(assigned: Pairs, truth: Pairs, tag_count: int) -> Numbers:
    """Three rows: how often each tag was assigned rightly, assigned, and true."""
    columns = assigned.tags[assigned.within(truth)], assigned.tags, truth.tags
    return np.array([np.bincount(tags, minlength=tag_count) for tags in columns])


def precision_recall(right: int, assigned: int, true: int) -> dict[str, float]:
    return {
        "precision": rounded(right / max(assigned, 1)),
        "recall": rounded(right / max(true, 1)),
        "f1": rounded(2 * right / max(assigned + true, 1)),
    }


def assignment_metrics(assigned: Pairs, truth: Pairs, tag_count: int) -> dict[str, float]:
    """How good the assigned sets are. Macro F1 is over the tags that are true or assigned."""
    right, given, true = tallies = tag_tallies(assigned, truth, tag_count)
    micro = precision_recall(*tallies.sum(axis=1))
    return {
        **{f"micro_{name}": value for name, value in micro.items()},
        "macro_f1": rounded(ratio(2 * right, given + true)[given + true > 0].mean()),
        "items_answered": rounded(np.mean(assigned.sizes > 0)),
    }
