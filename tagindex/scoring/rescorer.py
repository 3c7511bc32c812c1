"""Rescoring: the evidence for each candidate tag, blended into a probability.

The candidates are the Hamming shortlist and the few tags that the item's terms and known tags
point to most strongly. The order of the evidence is part of the model format.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.codes import Codes
from tagindex.kernels import Floats, Ints, Offsets, Rows, fast_kernel, popcount
from tagindex.scoring.associations import (
    Associations,
    add_up,
    name_sum,
    share_sum,
    strongest,
    weight_sum,
)
from tagindex.scoring.blend import KINDS, WIDTH, Blend, apply_blend, exp

(
    ONE,
    NEARNESS,  # Of the two codes: 1 when equal, 0 when half the bits differ.
    NEARNESS_GAP,  # Each gap is to the best of the item's candidates.
    CLASSIFIER,
    CLASSIFIER_GAP,
    FREQUENCY,
    TERM_WEIGHT,
    TERM_WEIGHT_GAP,
    TERM_SHARE,
    NAME,
    LENGTH,
    VOTES,  # Of the nearest training items.
    KNOWN_WEIGHT,  # From here on, in completion only.
    KNOWN_WEIGHT_GAP,
    KNOWN_SHARE,
    KNOWN_COUNT,
) = range(KINDS)


class Classifiers(NamedTuple):
    """A logistic classifier per tag, on the positive part of the item's relaxed code."""

    weights: NDArray[np.int8]
    numbers: (
        Floats  # (tags, 4): the weights' scale, the bias, log(1 + items), a shift of the logit.
    )

    @classmethod
    def of(cls, weights: NDArray[np.int8], scales: Floats, biases: Floats, counts: NDArray) -> Self:
        columns = scales, biases, np.log1p(counts), np.zeros(len(scales))
        return cls(weights, np.stack(columns, axis=1, dtype=np.float32))


class Voters(NamedTuple):
    """Training items, as codes and tags alone. There are none unless they helped in validation."""

    codes: Codes
    offsets: Ints
    tags: Ints

    @classmethod
    def of(cls, codes: Codes, tags: sparse.csr_array) -> Self:
        return cls(codes, tags.indptr.astype(np.int32), tags.indices.astype(np.int32))

    @classmethod
    def none(cls, bits: int) -> Self:
        return cls(np.zeros((0, bits // 8), np.uint8), np.zeros(1, np.int32), np.zeros(0, np.int32))


class Rescorer(NamedTuple):
    classifiers: Classifiers
    terms: Associations
    added_terms: Associations  # Those of the tags added since training.
    known_tags: Associations
    voters: Voters
    prediction: Blend
    completion: Blend
    shortlist_size: int
    pointed_size: int  # The candidates that each table of associations may add.


class Query(NamedTuple):
    """A block of items."""

    relaxed: Floats
    codes: Codes
    terms: Rows  # Empty rows for dense content.
    known: Rows
    shortlist: Ints  # (items, tags), nearest first
    distances: Ints
    voters: Ints  # (items, voters), nearest first
    voter_distances: Ints
    further: Ints  # (items, tags) to score too, padded with -1. They change no other score.


@fast_kernel
def rescore(
    rescorer: Rescorer, tag_codes: Codes, query: Query, completing: bool, evidence: Floats
) -> tuple[Offsets, Ints, Floats, Ints]:
    """Scores every candidate. `evidence` is (items, kinds, candidates), or has one row to reuse."""
    count, width, tag_count = len(query.relaxed), evidence.shape[2], len(tag_codes)
    ends = np.zeros(count + 1, np.int64)
    tags, distances = np.empty(count * width, np.int32), np.empty(count * width, np.int32)
    scores = np.zeros(count * width, np.float32)
    term_sums = np.zeros(tag_count, np.int64)
    known_sums = np.zeros(tag_count if completing else 0, np.int64)
    by_terms, by_known = np.empty(tag_count + 1, np.int32), np.empty(tag_count + 1, np.int32)
    votes = np.zeros(tag_count, np.float32)
    listed = np.zeros(tag_count, np.bool_)
    best = np.empty(rescorer.pointed_size, np.int64)
    hidden = np.empty(query.relaxed.shape[1], np.int16)
    blend = rescorer.completion if completing else rescorer.prediction

    for item in range(count):
        own, own_distances = tags[ends[item] :], distances[ends[item] :]
        known = query.known.columns[query.known.offsets[item] : query.known.offsets[item + 1]]
        for tag in known:
            listed[tag] = True
        size = 0
        for place in range(query.shortlist.shape[1]):
            tag = own[size] = query.shortlist[item, place]
            own_distances[size] = query.distances[item, place]
            size += not listed[tag]
            listed[tag] = True
        near = size

        term_count = add_up(rescorer.terms, query.terms, item, term_sums, by_terms, 0)
        term_count = add_up(
            rescorer.added_terms, query.terms, item, term_sums, by_terms, term_count
        )
        size = _extend(
            own, size, best, strongest(term_sums, by_terms, term_count, listed, best), listed
        )
        known_count = 0
        if completing:
            known_count = add_up(rescorer.known_tags, query.known, item, known_sums, by_known, 0)
            size = _extend(
                own, size, best, strongest(known_sums, by_known, known_count, listed, best), listed
            )
        usual = size
        size = _extend(own, size, query.further[item], query.further.shape[1], listed)
        for at in range(near, size):
            own_distances[at] = _distance(query.codes, item, tag_codes, own[at])

        if query.voters.shape[1]:
            _vote(rescorer.voters, query.voters[item], query.voter_distances[item], votes)
        rows = evidence[item % len(evidence)]
        _classify(rescorer.classifiers, query.relaxed, item, own, size, hidden, rows)
        length = np.float32(np.log(1 + query.terms.offsets[item + 1] - query.terms.offsets[item]))
        for at in range(size):
            sums = term_sums[np.uint32(own[at])]
            rows[ONE, at], rows[LENGTH, at] = 1, length
            rows[VOTES, at] = np.sqrt(votes[np.uint32(own[at])])
            rows[NEARNESS, at] = np.float32(1) - np.float32(own_distances[at]) * np.float32(
                2 / len(hidden)
            )
            rows[TERM_WEIGHT, at] = weight_sum(sums)
            rows[TERM_SHARE, at] = np.sqrt(share_sum(sums))
            rows[NAME, at] = name_sum(sums)
        _gap(rows, NEARNESS, usual, size)
        _gap(rows, CLASSIFIER, usual, size)
        _gap(rows, TERM_WEIGHT, usual, size)
        if completing:
            for at in range(size):
                sums = known_sums[np.uint32(own[at])]
                rows[KNOWN_WEIGHT, at] = weight_sum(sums)
                rows[KNOWN_SHARE, at] = np.sqrt(share_sum(sums))
                rows[KNOWN_COUNT, at] = np.log(np.float32(1 + len(known)))
            _gap(rows, KNOWN_WEIGHT, usual, size)
        logits = scores[ends[item] :]
        for at in range(size):
            logits[at] = rescorer.classifiers.numbers[own[at], 3]
        apply_blend(blend, rows, size, logits)
        ends[item + 1] = ends[item] + size

        for at in range(term_count):
            term_sums[np.uint32(by_terms[at])] = 0
        for at in range(known_count):
            known_sums[np.uint32(by_known[at])] = 0
        for at in range(size):
            listed[own[at]] = False
        for tag in known:
            listed[tag] = False
    return ends, tags[: ends[-1]], scores[: ends[-1]], distances[: ends[-1]]


def evidence_for(rescorer: Rescorer, query: Query, items: int) -> Floats:
    """Room for the evidence of that many items."""
    most = query.shortlist.shape[1] + 2 * rescorer.pointed_size + query.further.shape[1]
    return np.zeros((items, KINDS, -(-most // WIDTH) * WIDTH), np.float32)


@fast_kernel
def _extend(own: Ints, size: int, more: NDArray, count: int, listed: NDArray[np.bool_]) -> int:
    for at in range(count):
        tag = more[at]
        if tag >= 0 and not listed[tag]:
            own[size], listed[tag] = tag, True
            size += 1
    return size


@fast_kernel
def _distance(codes: Codes, item: int, tag_codes: Codes, tag: int) -> int:
    distance = 0
    for j in range(codes.shape[1]):
        distance += int(popcount(np.uint8(codes[item, j] ^ tag_codes[tag, j])))
    return distance


@fast_kernel
def _classify(
    classifiers: Classifiers,
    relaxed: Floats,
    item: int,
    own: Ints,
    size: int,
    hidden: NDArray[np.int16],
    rows: Floats,
) -> None:
    weights, numbers = classifiers
    for j in range(len(hidden)):
        hidden[j] = np.int32(max(relaxed[item, j], np.float32(0)) * np.float32(2**14))
    for at in range(size):
        tag = np.uint32(own[at])
        dot = np.int32(0)
        for j in range(len(hidden)):
            dot = np.int32(dot + np.int32(hidden[j]) * np.int32(weights[tag, j]))
        rows[CLASSIFIER, at] = (
            np.float32(dot) * np.float32(2**-14) * numbers[tag, 0] + numbers[tag, 1]
        )
        rows[FREQUENCY, at] = numbers[tag, 2]


@fast_kernel
def _vote(voters: Voters, nearest: Ints, distances: Ints, votes: Floats) -> None:
    """Each tag's share of the votes. A vote's weight falls by e for each 5% of differing bits."""
    slope = np.float32(20 / 8 / voters.codes.shape[1])
    weights = np.empty(len(nearest), np.float32)
    for place in range(len(nearest)):
        weights[place] = exp(slope * np.float32(distances[0] - distances[place]))
    total = weights.sum()
    votes[:] = 0
    for place, voter in enumerate(nearest):
        weight = weights[place] / total
        for at in range(np.uint64(voters.offsets[voter]), np.uint64(voters.offsets[voter + 1])):
            votes[np.uint32(voters.tags[at])] += weight


@fast_kernel
def _gap(rows: Floats, kind: int, usual: int, size: int) -> None:
    top = rows[kind, 0]
    for at in range(usual):
        top = max(top, rows[kind, at])
    for at in range(size):
        rows[kind + 1, at] = rows[kind, at] - top
