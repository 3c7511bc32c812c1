"""Learning the associations: which few tags each term may point to, and how strongly."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.kernels import Floats, Ints, Rows, fast_kernel
from tagindex.prefetch import prefetch
from tagindex.scoring.associations import POSTING, WEIGHT_UNIT, Associations

TAGS_PER_TERM, TAGS_PER_TAG = 24, 64
TAGS_PER_NARROW_TERM = 8  # A hidden layer knows the rest.

_RATE = 0.35
_MARGIN = 0.2
_LEAST_NAME = 0.03


class _Pairs(NamedTuple):
    """For each term, the tags that it was seen with most."""

    offsets: Ints
    tags: NDArray[np.uint32]
    counts: Floats
    weights: Floats


class AssociationLearner:
    """One linear classifier per tag under a squared hinge loss, on the pairs that are kept.

    With only a few tags kept for a term, an item costs the same however many tags there are.
    """

    def __init__(self, width: int, tag_counts: NDArray, per_term: int) -> None:
        self._per_term = per_term
        self._rarity = ((tag_counts + 5.0) ** -0.5).astype(np.float32)
        self._term_counts = np.zeros(width, np.float32)
        none = np.zeros(0, np.float32)
        self._pairs = _Pairs(np.zeros(width + 1, np.int32), none.view(np.uint32), none, none)

    def count(self, terms: sparse.csr_array, tags: sparse.csr_array) -> None:
        """Adds the items' pairs of a term and a tag, and keeps each term's most telling ones.

        Given the tags as terms too, it leaves out each tag's pair with itself.
        """
        flags = np.ones(terms.nnz, np.bool_)  # Lighter to transpose than the values.
        items = sparse.csr_array((flags, terms.indices, terms.indptr), terms.shape).tocsc()
        self._term_counts += np.diff(items.indptr)
        self._pairs = _count(
            self._pairs,
            items.indptr,
            items.indices,
            Rows.of(tags),
            self._rarity,
            self._per_term,
            terms is tags,
        )

    def learn(
        self, terms: Rows, tags: Rows, rejected: Rows, order: NDArray[np.intp], paces: Floats
    ) -> None:
        _descend(
            self._pairs, terms, tags, rejected, order, paces * np.float32(_RATE), len(self._rarity)
        )

    def table(
        self, least_worth: float = 0.06, names: sparse.csr_array | None = None
    ) -> Associations:
        """The pairs whose worth, the size of the weight plus half the share, is enough.

        `names` holds each tag's name as a row of terms.
        """
        shape = len(self._term_counts), len(self._rarity)
        by_term = (
            sparse.csr_array(shape, dtype=np.float32) if names is None else names.power(2).T.tocsr()
        )
        by_term.data[by_term.data < _LEAST_NAME] = 0
        by_term.eliminate_zeros()
        offsets, postings = _tabulate(
            self._pairs, self._term_counts, Rows.of(by_term), shape[1], least_worth
        )
        return Associations(offsets, postings)


@fast_kernel
def _count(
    old: _Pairs,
    starts: Ints,
    items: Ints,
    tags: Rows,
    rarity: Floats,
    per_term: int,
    skip_self: bool,
) -> _Pairs:
    room = 0
    for term in range(len(starts) - 1):
        size = old.offsets[term + 1] - old.offsets[term]
        for at in range(starts[term], min(starts[term + 1], starts[term] + per_term)):
            size += tags.offsets[items[at] + 1] - tags.offsets[items[at]]
        room += per_term if starts[term + 1] - starts[term] > per_term else min(size, per_term)
    offsets = np.zeros(len(starts), np.int32)
    kept = np.empty(room, np.uint32)
    kept_counts, kept_weights = np.empty(room, np.float32), np.empty(room, np.float32)
    counts, weights = np.zeros(len(rarity), np.float32), np.zeros(len(rarity), np.float32)
    touched, keys = np.empty(len(rarity) + 1, np.uint32), np.empty(len(rarity), np.float32)
    end = 0
    for term in range(len(starts) - 1):
        size = 0
        for at in range(old.offsets[term], old.offsets[term + 1]):
            tag = touched[size] = old.tags[at]
            counts[tag], weights[tag] = old.counts[at], old.weights[at]
            size += 1
        for at in range(starts[term], starts[term + 1]):
            for place in range(tags.offsets[items[at]], tags.offsets[items[at] + 1]):
                tag = touched[size] = np.uint32(tags.columns[place])
                size += counts[tag] == 0
                counts[tag] += 1
        if skip_self:
            counts[term] = 0
        floor = np.float32(1e-9)
        if size > per_term:
            for at in range(size):
                keys[at] = counts[touched[at]] * rarity[touched[at]]
            floor = _largest(keys, size, per_term)
        for strict in (True, False):  # Those that tie with the floor fill what room is left.
            for at in range(size):
                tag = touched[at]
                key = counts[tag] * rarity[tag]
                if (key > floor if strict else key == floor) and end - offsets[term] < per_term:
                    kept[end], kept_counts[end], kept_weights[end] = tag, counts[tag], weights[tag]
                    end += 1
        for at in range(size):
            counts[touched[at]] = weights[touched[at]] = 0
        offsets[term + 1] = end
    return _Pairs(offsets, kept[:end], kept_counts[:end], kept_weights[:end])


@fast_kernel
def _largest(keys: Floats, size: int, rank: int) -> np.float32:
    """The `rank`-th largest of the first `size` keys, which are positive: found bit by bit."""
    patterns = keys.view(np.int32)
    found = np.int32(0)
    for bit in range(30, -1, -1):
        trial, above = np.int32(found | 1 << bit), np.int32(0)
        for at in range(size):
            above = np.int32(above + (patterns[at] >= trial))
        found = trial if above >= rank else found
    return np.int32(found).view(np.float32)


@fast_kernel
def _descend(
    pairs: _Pairs,
    terms: Rows,
    tags: Rows,
    rejected: Rows,
    order: NDArray[np.intp],
    rates: Floats,
    tag_count: int,
) -> None:
    """Pushes the sum for each of an item's tags up to 2, and for the others down to the margin."""
    offsets, targets, _, weights = pairs
    sums = np.zeros(tag_count, np.float32)
    errors = np.zeros(tag_count, np.float32)
    for step, item in enumerate(order):
        ahead = order[min(step + 1, len(order) - 1)]
        for at in range(terms.offsets[ahead], terms.offsets[ahead + 1] * (len(weights) > 1 << 17)):
            prefetch(targets, offsets[terms.columns[at]])
            prefetch(weights, offsets[terms.columns[at]])
        prefetch(terms.columns, terms.offsets[order[min(step + 3, len(order) - 1)]])
        first, last = terms.offsets[item], terms.offsets[item + 1]
        for at in range(first, last):
            term, value = terms.columns[at], terms.values[at]
            for place in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
                sums[targets[place]] += value * weights[place]
        for at in range(tags.offsets[item], tags.offsets[item + 1]):
            tag = tags.columns[at]
            errors[tag], sums[tag] = min(sums[tag] - 2, 0), 0
        for at in range(rejected.offsets[item], rejected.offsets[item + 1]):
            tag = rejected.columns[at]
            errors[tag], sums[tag] = max(sums[tag] + 1, 0), 0
        for at in range(first, last):
            term, move = terms.columns[at], terms.values[at] * rates[step]
            for place in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
                tag = targets[place]
                weights[place] -= move * (
                    errors[tag] + max(sums[tag] - np.float32(_MARGIN), np.float32(0))
                )
        if tag_count < 256 * (last - first):
            sums[:] = 0
        else:
            for at in range(first, last):
                term = terms.columns[at]
                for place in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
                    sums[targets[place]] = 0
        for labels in (tags, rejected):
            for at in range(labels.offsets[item], labels.offsets[item + 1]):
                errors[labels.columns[at]] = 0


@fast_kernel
def _tabulate(
    pairs: _Pairs, term_counts: Floats, names: Rows, tag_count: int, least_worth: float
) -> tuple:
    offsets = np.zeros(len(pairs.offsets), np.int32)
    postings = np.empty(len(pairs.tags) + len(names.columns), POSTING)
    name_parts = np.zeros(tag_count, np.float32)
    end = 0
    for term in range(len(term_counts)):
        named = range(names.offsets[term], names.offsets[term + 1])
        for at in named:
            name_parts[names.columns[at]] = names.values[at]
        for at in range(pairs.offsets[term], pairs.offsets[term + 1]):
            tag, weight = pairs.tags[at], pairs.weights[at]
            share = pairs.counts[at] / (term_counts[term] + 1)
            if abs(weight) + share / 2 >= least_worth:
                _post(postings, end, tag, weight, share, name_parts[tag])
                name_parts[tag] = 0
                end += 1
        for at in named:
            tag = names.columns[at]
            if name_parts[tag]:
                _post(postings, end, tag, 0, 0, name_parts[tag])
                name_parts[tag] = 0
                end += 1
        offsets[term + 1] = end
    return offsets, postings[:end]


@fast_kernel
def _post(
    postings: NDArray[np.void], at: int, tag: int, weight: float, share: float, name: float
) -> None:
    posting = postings[at]
    posting.tag = tag
    posting.weight = round(min(max(weight, -100), 100) * WEIGHT_UNIT)
    posting.share = max(1, round(255 * share * share))
    posting.name = round(255 * name)
