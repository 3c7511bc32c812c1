"""Rescoring: the evidence for each candidate tag, blended into a probability.

The candidates are the Hamming shortlist and the few tags that the item's terms and known tags
point to most strongly. The order of the kinds of evidence is part of the model format.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagindex.codes import Codes
from tagindex.kernels import Floats, Ints, Offsets, Rows, dot, fast_kernel, inner_kernel, popcount
from tagindex.prefetch import prefetch
from tagindex.scoring.associations import (
    Tally,
    add_up,
    clear,
    name_sum,
    new_tally,
    share_sum,
    strongest,
    weight_sum,
)
from tagindex.scoring.blend import KINDS, WIDTH, apply_blend, exp
from tagindex.scoring.rescorer import BIAS, LOG_COUNT, SCALE, SHIFT, Classifiers, Rescorer, Voters

Mask = NDArray[np.bool_]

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
    VOTER_NEARNESS,  # Of the nearest one.
    KNOWN_WEIGHT,  # From here on, in completion only.
    KNOWN_WEIGHT_GAP,
    KNOWN_SHARE,
    KNOWN_COUNT,
) = range(KINDS)


class Query(NamedTuple):
    """A block of items."""

    units: Floats  # What the classifiers read.
    codes: Codes
    terms: Rows  # Empty rows for dense content.
    known: Rows
    shortlist: Ints  # (items, tags), nearest first
    distances: Ints
    voters: Ints  # (items, voters), nearest first
    voter_distances: Ints
    further: Ints  # (items, tags) to score too, padded with -1. They change no other score.


class _Scratch(NamedTuple):
    by_terms: Tally
    by_known: Tally
    votes: Floats
    listed: Mask
    is_known: Mask
    pointed: NDArray[np.int64]
    hidden: NDArray[np.int16]


@fast_kernel
def rescore(
    rescorer: Rescorer, tag_codes: Codes, query: Query, completing: bool, keep_evidence: bool
) -> tuple[Offsets, Ints, Floats, Ints, Floats]:
    """The columns of `Scored`, and if asked the evidence, as (items, kinds, candidates)."""
    count, tag_count = len(query.units), len(tag_codes)
    most = query.shortlist.shape[1] + 2 * rescorer.pointed_size + query.further.shape[1]
    width = -(-most // WIDTH) * WIDTH
    scratch = _Scratch(
        new_tally(tag_count),
        new_tally(tag_count if completing else 0),
        np.zeros(tag_count if query.voters.shape[1] else 0, np.float32),
        np.zeros(tag_count, np.bool_),
        np.zeros(tag_count if completing else 0, np.bool_),
        np.empty(rescorer.pointed_size, np.int64),
        np.empty(query.units.shape[1], np.int16),
    )
    ends, scores = np.zeros(count + 1, np.int64), np.zeros(count * width, np.float32)
    tags, distances = np.empty(count * width, np.int32), np.empty(count * width, np.int32)
    evidence = np.zeros((count if keep_evidence else 1, KINDS, width), np.float32)
    _rescore(rescorer, tag_codes, query, scratch, (ends, tags, scores, distances, evidence))
    return ends, tags[: ends[-1]], scores[: ends[-1]], distances[: ends[-1]], evidence


@inner_kernel
def _rescore(
    rescorer: Rescorer, tag_codes: Codes, query: Query, scratch: _Scratch, results: tuple
) -> None:
    ends, all_tags, all_scores, all_distances, all_evidence = results
    by_terms, by_known, votes, listed, is_known, pointed, hidden = scratch
    completing, per_bit = len(by_known.sums) > 0, np.float32(2 / 8 / tag_codes.shape[1])
    per_voter_bit = np.float32(2 / 8 / rescorer.voters.codes.shape[1])
    for item in range(len(query.units)):
        tags, distances = all_tags[ends[item] :], all_distances[ends[item] :]
        known = query.known.columns[query.known.offsets[item] : query.known.offsets[item + 1]]
        _mark(listed, known, True)
        _mark(is_known, known, True)
        size = 0
        for place in range(query.shortlist.shape[1]):
            tag = tags[size] = query.shortlist[item, place]
            distances[size] = query.distances[item, place]
            size += not listed[tag]
            listed[tag] = True
        near = size
        _fetch_classifiers(rescorer.classifiers, tags[:near])

        add_up(rescorer.terms, query.terms, item, by_terms)
        add_up(rescorer.added_terms, query.terms, item, by_terms)
        strongest(by_terms, listed, pointed)
        size = _extend(tags, size, pointed, listed)
        if completing:
            add_up(rescorer.known_tags, query.known, item, by_known)
            strongest(by_known, listed, pointed)
            size = _extend(tags, size, pointed, listed)
        usual = size
        size = _extend(tags, size, query.further[item], listed)
        tags = tags[:size]
        for at in range(near, size):
            distances[at] = _distance(query.codes[item], tag_codes[tags[at]])

        evidence, logits = all_evidence[item % len(all_evidence)], all_scores[ends[item] :]
        _classify(rescorer.classifiers, query.units[item], tags, hidden, evidence, logits)
        length = np.log(np.float32(1 + query.terms.offsets[item + 1] - query.terms.offsets[item]))
        for at in range(size):
            evidence[ONE, at], evidence[LENGTH, at] = 1, length
            evidence[NEARNESS, at] = np.float32(1) - np.float32(distances[at]) * per_bit
        for at in range(size):
            sums = by_terms.sums[np.uint32(tags[at])]
            evidence[TERM_WEIGHT, at], evidence[TERM_SHARE, at] = weight_sum(sums), share_sum(sums)
            evidence[NAME, at] = name_sum(sums)
        for kind in (NEARNESS, CLASSIFIER, TERM_WEIGHT):
            _gap(evidence, kind, usual, size)
        if len(votes):
            for at in range(size):
                votes[np.uint32(tags[at])] = 0
            total = _vote(rescorer.voters, query, item, is_known, votes)
            for at in range(size):
                evidence[VOTES, at] = np.sqrt(votes[np.uint32(tags[at])] / total)
                evidence[VOTER_NEARNESS, at] = 1 - query.voter_distances[item, 0] * per_voter_bit
        if completing:
            for at in range(size):
                sums = by_known.sums[np.uint32(tags[at])]
                evidence[KNOWN_WEIGHT, at] = weight_sum(sums)
                evidence[KNOWN_SHARE, at] = share_sum(sums)
                evidence[KNOWN_COUNT, at] = np.log(np.float32(1 + len(known)))
            _gap(evidence, KNOWN_WEIGHT, usual, size)
        apply_blend(
            rescorer.completion if completing else rescorer.prediction, evidence, size, logits
        )

        ends[item + 1] = ends[item] + size
        clear(by_terms)
        clear(by_known)
        _mark(listed, tags, False)
        _mark(listed, known, False)
        _mark(is_known, known, False)


@inner_kernel
def _mark(listed: Mask, tags: Ints, value: bool) -> None:
    for at in range(len(tags)):
        listed[np.uint32(tags[at])] = value


@inner_kernel
def _extend(tags: Ints, size: int, more: NDArray, listed: Mask) -> int:
    for at in range(len(more)):
        tag = more[at]
        if tag >= 0 and not listed[tag]:
            tags[size], listed[tag] = tag, True
            size += 1
    return size


@inner_kernel
def _distance(left: Codes, right: Codes) -> int:
    distance = np.int32(0)
    for j in range(len(left)):
        distance = np.int32(distance + popcount(np.uint8(left[j] ^ right[j])))
    return int(distance)


@inner_kernel
def _fetch_classifiers(classifiers: Classifiers, tags: Ints) -> None:
    width = classifiers.weights.shape[1]
    for at in range(len(tags) if classifiers.weights.size > 1 << 19 else 0):
        prefetch(classifiers.numbers, 4 * tags[at])
        for j in range(0, width, 64):
            prefetch(classifiers.weights, tags[at] * width + j)


@inner_kernel
def _classify(
    classifiers: Classifiers,
    units: Floats,
    tags: Ints,
    hidden: NDArray[np.int16],
    evidence: Floats,
    logits: Floats,
) -> None:
    weights, numbers = classifiers
    step = np.sqrt(dot(units, units) + np.float32(1e-12)) * np.float32(2**-14)
    for j in range(len(hidden)):
        hidden[j] = np.int32(max(units[j], np.float32(0)) * (np.float32(1) / step))
    for at in range(len(tags)):
        tag = np.uint32(tags[at])
        total = np.int32(0)
        for j in range(len(hidden)):
            total = np.int32(total + np.int32(hidden[j]) * np.int32(weights[tag, j]))
        product = np.float32(total) * step * numbers[tag, SCALE]
        evidence[CLASSIFIER, at] = product + numbers[tag, BIAS]
        evidence[FREQUENCY, at], logits[at] = numbers[tag, LOG_COUNT], numbers[tag, SHIFT]


@inner_kernel
def _vote(voters: Voters, query: Query, item: int, is_known: Mask, votes: Floats) -> np.float32:
    """Adds up the nearest voters' tags, and returns the weight of all votes.

    A vote falls by e for each 5% of bits away. If tags are known, it also goes by the square of
    the share of them that the voter has.
    """
    nearest, distances = query.voters[item], query.voter_distances[item]
    known_count = query.known.offsets[item + 1] - query.known.offsets[item]
    slope, total = np.float32(20 / 8 / voters.codes.shape[1]), np.float32(0)
    for place in range(len(nearest)):
        tags = voters.tags[voters.offsets[nearest[place]] : voters.offsets[nearest[place] + 1]]
        weight = exp(slope * np.float32(distances[0] - distances[place]))
        if known_count:
            shared = 0
            for at in range(len(tags)):
                shared += is_known[np.uint32(tags[at])]
            total += np.float32(0.02) * weight  # So that one far match is not the whole vote.
            weight *= np.float32(shared / known_count) ** 2
        total += weight
        for at in range(len(tags)):
            votes[np.uint32(tags[at])] += weight
    return total


@inner_kernel
def _gap(evidence: Floats, kind: int, usual: int, size: int) -> None:
    """Fills the row after `kind` with its distance below the best of the usual candidates."""
    top = evidence[kind, 0]
    for at in range(usual):
        top = max(top, evidence[kind, at])
    for at in range(size):
        evidence[kind + 1, at] = evidence[kind, at] - top
