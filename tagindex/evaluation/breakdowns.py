"""Prediction quality by threshold, radius, score, tag frequency and tag, as rows of JSON."""

from typing import Any

import numpy as np

from tagindex.evaluation.answers import LOWEST_THRESHOLD, Answers
from tagindex.evaluation.candidate import Candidate
from tagindex.evaluation.metrics import calibration_bins, precision_recall, ratio, rounded
from tagindex.evaluation.pairs import Numbers, Pairs

Rows = list[dict[str, Any]]

_BAND_STARTS = (0, 1, 10, 30, 100, 300, 1_000, 10_000)
_NOTABLE_TAGS = 8
_ENOUGH_ITEMS = 5  # To call a tag good or bad.


def by_threshold(ranked: Pairs, truth: Pairs, default: float) -> Rows:
    right = ranked.within(truth)
    steps = np.arange(LOWEST_THRESHOLD, 0.99, 0.05).round(2).tolist()
    rows = []
    for threshold in sorted({default, *steps}):
        kept = ranked.scores >= threshold
        rows.append({"threshold": threshold, **_point(right[kept].sum(), kept.sum(), truth)})
    return rows


def by_radius(answers: Answers, truth: Pairs, default: int) -> Rows:
    """From the first radius that finds a tag, in about twenty steps."""
    assert answers.reach is not None
    found, right = answers.found_at.cumsum(), answers.right_at.cumsum()
    first = min(int(np.argmax(found > 0)), default)
    steps = np.linspace(first, answers.reach, 20).round().astype(int)
    radii = sorted({default, *steps.tolist()})
    return [{"radius": radius, **_point(right[radius], found[radius], truth)} for radius in radii]


def by_score(ranked: Pairs, truth: Pairs) -> Rows:
    bins = zip(*calibration_bins(ranked, ranked.within(truth)), strict=True)
    return [
        {"score": rounded(scores / count), "right": rounded(right / count), "count": int(count)}
        for count, scores, right in bins
        if count
    ]


def by_frequency(tallies: Numbers, candidate: Candidate) -> Rows:
    """Tags in bands by their number of training items."""
    bands = np.searchsorted(_BAND_STARTS, candidate.counts, "right") - 1
    ends = [*(start - 1 for start in _BAND_STARTS[1:]), None]
    rows = []
    for band, (start, end) in enumerate(zip(_BAND_STARTS, ends, strict=True)):
        own = tallies[:, bands == band]
        if own[2].any():
            counts = {"tags": int(np.count_nonzero(own[2])), "true": int(own[2].sum())}
            rows.append({"from": start, "to": end, **counts, **precision_recall(*own.sum(axis=1))})
    return rows


def notable_tags(tallies: Numbers, candidate: Candidate) -> tuple[Rows, Rows]:
    """The best and the worst by F1. Among equals, the more frequent comes first."""
    right, assigned, true = tallies
    f1, counts = ratio(2 * right, assigned + true), candidate.counts
    judged = np.flatnonzero(true >= _ENOUGH_ITEMS)
    judged = judged if len(judged) >= 2 else np.flatnonzero(true)
    order = judged[np.lexsort((-true[judged], -f1[judged]))]
    best, rest = np.split(order, [min(_NOTABLE_TAGS, (len(order) + 1) // 2)])
    worst = rest[np.lexsort((-true[rest], f1[rest]))][:_NOTABLE_TAGS]

    def row(tag: int) -> dict[str, Any]:
        sizes = {"training_items": int(counts[tag]), "true": int(true[tag])}
        sizes["assigned"] = int(assigned[tag])
        return {"tag": candidate.names[tag], **sizes, **precision_recall(*tallies[:, tag])}

    return [row(tag) for tag in best], [row(tag) for tag in worst]


def _point(right: int, found: int, truth: Pairs) -> dict[str, float]:
    figures = precision_recall(right, found, len(truth))
    return {**figures, "tags_per_item": rounded(found / truth.item_count)}
