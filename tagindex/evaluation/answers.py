"""Asks a model about test items, batch by batch, and keeps its answers beside the truth."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tagindex import limits
from tagindex.evaluation.candidate import Candidate
from tagindex.evaluation.metrics import DEPTH
from tagindex.evaluation.pairs import Numbers, Pairs
from tagindex.hits import Hits
from tagindex.items import Content, take
from tagindex.threads import blocks

LOWEST_THRESHOLD = 0.05


@dataclass
class Task:
    """Prediction or completion, as one entry a batch."""

    truth: list[Pairs] = field(default_factory=list)
    known: list[Pairs] = field(default_factory=list)
    ranked: list[Pairs] = field(default_factory=list)


class Answers:
    def __init__(self, candidate: Candidate) -> None:
        self.prediction, self.completion = Task(), Task()
        self.reach: int | None = None  # The widest radius looked up.
        self.found_at = np.zeros(candidate.bits + 1, np.int64)  # Tags at each distance.
        self.right_at = np.zeros(candidate.bits + 1, np.int64)
        self._candidate = candidate
        self._random = np.random.default_rng(0)

    def add(self, content: Content, truth: Pairs) -> None:
        self._predict(content, truth)
        self._complete(content, truth)
        self._look_up(content, truth)

    def _predict(self, content: Content, truth: Pairs) -> None:
        def ask(rows: Numbers, **options: Any) -> Hits:
            return self._candidate.predict(take(content, rows), **options)

        floor = min(LOWEST_THRESHOLD, self._candidate.threshold)
        self.prediction.truth.append(truth)
        self.prediction.known.append(truth[truth.tags < 0])
        self.prediction.ranked.append(self._ranked(ask, truth.item_count, floor))

    def _complete(self, content: Content, truth: Pairs) -> None:
        """Of each item with two tags or more, a random half, rounded down, is known."""
        chosen = np.flatnonzero(truth.sizes >= 2)
        if not len(chosen):
            return
        tags = truth.sorted_by(self._random.random(len(truth)))
        tags = tags[truth.sizes[tags.items] >= 2]
        tags = Pairs(len(chosen), chosen.searchsorted(tags.items), tags.tags, tags.scores)
        shown = tags.ranks < tags.sizes[tags.items] // 2
        known: list[list[str]] = [[] for _ in chosen]
        for item, tag in zip(tags.items[shown].tolist(), tags.tags[shown].tolist(), strict=True):
            known[item].append(self._candidate.names[tag])

        def ask(rows: Numbers, **options: Any) -> Hits:
            own = take(content, chosen[rows])
            return self._candidate.complete(own, take(known, rows), **options)

        self.completion.truth.append(tags[~shown])
        self.completion.known.append(tags[shown])
        self.completion.ranked.append(self._ranked(ask, len(chosen), self._candidate.threshold))

    def _ranked(self, ask: Callable[..., Hits], count: int, floor: float) -> Pairs:
        """Each item's top `DEPTH` tags, and any further ones that score `floor` or more."""
        top = self._candidate.pairs(ask(np.arange(count), top_k=DEPTH))
        cut_short = top.items[(top.ranks == DEPTH - 1) & (top.scores >= floor)]
        if not len(cut_short):
            return top
        more = self._candidate.pairs(ask(cut_short, min_score=floor))
        more = Pairs(count, cut_short[more.items], more.tags, more.scores)
        both = Pairs.join([top, more[~more.within(top)]])
        both = Pairs(count, both.items % count, both.tags, both.scores)
        return both[np.argsort(both.items, kind="stable")]

    def _look_up(self, content: Content, truth: Pairs) -> None:
        if self.reach is None:
            self.reach = self._wide_radius(content, truth)
        # Few enough items a call that the answer is within the limit even if it holds every tag.
        size = max(limits.RESULT_HITS // max(self._candidate.known_count, 1), 1)
        for rows in blocks(truth.item_count, size):
            hits = self._candidate.lookup(content[rows], self.reach)
            found = self._candidate.pairs(hits)
            own = slice(*truth.items.searchsorted([rows.start, rows.stop]))
            true = Pairs(
                len(hits), truth.items[own] - rows.start, truth.tags[own], truth.scores[own]
            )
            right = hits.distances[found.within(true)]
            self.found_at += np.bincount(hits.distances, minlength=len(self.found_at))
            self.right_at += np.bincount(right, minlength=len(self.right_at))

    def _wide_radius(self, content: Content, truth: Pairs) -> int:
        """A radius that holds several times as many tags as an item has, and the default one."""
        top_k = round(3 * truth.sizes.mean()) + 5
        hits = self._candidate.predict(content[:200], top_k=top_k, hamming_only=True)
        farthest = hits.distances[hits.offsets[1:][np.diff(hits.offsets) > 0] - 1]
        return max(int(np.median(farthest)) if len(farthest) else 0, self._candidate.radius)
