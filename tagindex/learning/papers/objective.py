"""The relaxed objectives of HashTCP (eq. 5) and BCE-FIT (eq. 10), one side or block at a time.

Each similarity term is a weighted mean over its pairs, times the number of ones in T, so that one
weight suits any n, m and C.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tagindex.kernels import Floats
from tagindex.learning.papers import terms
from tagindex.learning.papers.products import compressed, product
from tagindex.learning.papers.terms import Moments, Term
from tagindex.settings import Settings
from tagindex.threads import blocks

Loss = Callable[[Floats], Term]


class Objective:
    """`tags` is T (n, m). `graph` holds the cosines of neighbours, symmetric, with no diagonal."""

    def __init__(self, tags: sparse.csr_array, graph: sparse.csr_array, settings: Settings) -> None:
        count, tag_count = tags.shape
        self.targets = tags
        self.a, self.b = settings.present_weight, settings.absent_weight
        self.gaussian = settings.method == "bcefit"
        # The zeros of T push all items one way and all tags the other, and the more they
        # outweigh the ones, the more of the code that would take.
        zeros = self.b * count * tag_count
        self.gamma = settings.balance * zeros**2 / (zeros + 3 * self.a * tags.nnz or 1)
        if self.gaussian:
            self.similarity = _gaussian(graph, settings.bandwidth)
            mass = self.b * count**2 + (self.a - self.b) * self.similarity.nnz
            self.beta = settings.tag_similarity * tags.nnz / tag_count**2
            self.unit_tags, self.cosine_squares = _unit_columns(tags)
        else:
            self.similarity = graph
            mass = float(graph.data.sum(dtype=np.float64))
        self.alpha = settings.item_similarity * tags.nnz / mass if mass else 0.0

    def value(self, items: Floats, tags: Floats) -> float:
        """The whole objective."""
        everything = self.in_items(items, slice(0, len(items)), Moments.of(items[:0]), tags)
        return everything(items)[0] + self._among_tags(tags)[0]

    def in_tags(self, items: Floats) -> Loss:
        """Step 1: the terms that depend on the tags' codes, with the items' fixed."""
        moments = Moments.of(items)

        def loss(tags: Floats) -> Term:
            fit = terms.weighted_pairs(tags, items, moments, self.targets.T, self.a, self.b)
            return _total(fit, self._among_tags(tags))

        return loss

    def in_items(self, items: Floats, block: slice, rest: Moments, tags: Floats) -> Loss:
        """Step 2: the terms that depend on `items[block]`. `rest` describes the other items."""
        moments, targets = Moments.of(tags), self.targets[block]
        among_items = self._among_items(items, block, rest)

        def loss(rows: Floats) -> Term:
            fit = terms.weighted_pairs(rows, tags, moments, targets, self.a, self.b)
            return _total(fit, *among_items(rows), terms.imbalance(rows, rest, self.gamma))

        return loss

    def step_sizes(self, axis: int, bits: int) -> Floats:
        """For each tag (axis 0) or item (axis 1): about the inverse of the tag loss's curvature."""
        ones = np.maximum(self.targets.sum(axis=axis), 1)
        weights = self.a * ones + self.b * self.targets.shape[axis]
        return (8 * bits / weights).astype(np.float32)[:, None]

    def _among_tags(self, tags: Floats) -> Term:
        balance = terms.imbalance(tags, None, self.gamma)
        if not self.gaussian:
            return balance
        cosines = terms.tag_cosines(tags, self.unit_tags, self.cosine_squares, self.beta)
        return _total(cosines, balance)

    def _among_items(
        self, items: Floats, block: slice, rest: Moments
    ) -> Callable[[Floats], list[Term]]:
        """A pair with one end outside the block counts twice: as (i, j) and as (j, i)."""
        outside = self.similarity[block].copy()
        inside = outside[:, block]
        outside.data[(block.start <= outside.indices) & (outside.indices < block.stop)] = 0
        outside.eliminate_zeros()
        if not self.gaussian:
            inside, outside = self.alpha * inside, self.alpha * outside
            pull, mass = (
                product(compressed(outside), items),
                float(inside.sum() + 2 * outside.sum()),
            )
            return lambda rows: [terms.neighbour_distance(rows, inside, pull, mass)]
        a, b = self.alpha * self.a, self.alpha * self.b

        def gaussian(rows: Floats) -> list[Term]:
            value, half = terms.weighted_pairs(rows, rows, Moments.of(rows), inside, a, b)
            if not rest.count:
                return [(value, 2 * half)]
            across = terms.weighted_pairs(rows, items, rest, outside, 2 * a, 2 * b)
            return [(value, 2 * half), across]

        return gaussian


def _total(first: Term, *others: Term) -> Term:
    """Sums the terms into the first one's gradient."""
    value, gradient = first
    for other_value, other_gradient in others:
        value += other_value
        gradient += other_gradient
    return value, gradient


def _gaussian(graph: sparse.csr_array, bandwidth: float) -> sparse.csr_array:
    """exp(-|x_i - x_j|^2 / sigma^2) for unit rows, on neighbours and on the diagonal."""
    similarity = graph.copy()
    squared = np.maximum(2 - 2 * graph.data, 0)
    mean = squared.mean() if squared.any() else 1
    similarity.data = np.exp(-squared / (bandwidth * mean))
    return similarity + sparse.eye_array(graph.shape[0], dtype=graph.dtype, format="csr")


def _unit_columns(tags: sparse.csr_array) -> tuple[sparse.csr_array, float]:
    """T with columns of unit length, and the sum of their squared cosines."""
    unit = tags.copy()
    unit.data /= np.sqrt(tags.sum(axis=0))[tags.indices]
    by_tag = unit.T.tocsr()
    cosines = ((by_tag[block] @ unit).data for block in blocks(tags.shape[1], 256))
    return unit, sum(float(np.square(part, dtype=np.float64).sum()) for part in cosines)
