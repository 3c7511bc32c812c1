"""Text and sparse vectors, as TF-IDF rows over the terms that training saw."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.features.text import PAIR, STEM, WORD, character_classes, text_terms
from tagindex.items import Content, content_blocks, row_count
from tagindex.kernels import Floats, Offsets, Rows, kernel
from tagindex.prefetch import prefetch
from tagindex.threads import parallel_map

Keys = NDArray[np.uint64]

MOST_TERMS = 2**19
_FAMILY_WEIGHTS = {WORD: 1.0, STEM: 0.8, PAIR: 0.4}
_ENOUGH_TERMS = 2**14  # Up to this many, even the words of a single item are kept.
_SLOT = np.dtype([("key", np.uint64), ("column", np.int32), ("weight", np.float32)])


@dataclass(frozen=True)
class TermFeaturizer:
    """Columns are numbered from the most frequent term down, so H can keep just the first."""

    table: NDArray[np.void]  # An open-addressing hash table of `_SLOT`; column -1 is free.
    width: int
    classes: NDArray[np.uint8] | None  # Of characters. None for sparse vectors.
    usual_size: float  # The terms of a sparse vector that has unit length. Zero for text.

    @classmethod
    def fit(cls, content: Content) -> Self:
        classes = character_classes() if isinstance(content, list) else None
        terms, items, weights, worth, usual_size = (
            _survey_texts(content) if isinstance(content, list) else _survey_vectors(content)
        )
        weights *= 1 + np.log((1 + row_count(content)) / (1 + items))
        kept = np.argsort(-worth, kind="stable")[:MOST_TERMS]
        table = np.zeros(min(1 << (3 * len(kept) + 1).bit_length(), 2 * MOST_TERMS), _SLOT)
        table["column"] = -1
        _fill(table, terms[kept], weights[kept].astype(np.float32))
        return cls(table, len(kept), classes, usual_size)

    def __call__(self, content: Content) -> Rows:
        return Rows(*_weigh(*_terms(content, self.classes), self.table, self.usual_size))


class _Survey(NamedTuple):
    terms: Keys
    items: NDArray[np.integer]  # That have the term.
    weights: NDArray[np.floating]
    worth: NDArray[np.integer]
    usual_size: float = 0.0


def _survey_texts(texts: list[str]) -> _Survey:
    classes = character_classes()
    keys = np.concatenate(
        parallel_map(
            lambda rows: text_terms(texts[rows], classes)[1].copy(), content_blocks(texts, 256)
        )
    )
    keys.sort()
    terms, items = _runs(keys)
    del keys
    words = terms.astype(np.uint8) & 3 == WORD
    keep = (items > 1) | (words & (words.sum() <= _ENOUGH_TERMS))
    terms, items = terms[keep], items[keep]
    family = terms & 3
    weights = np.array([_FAMILY_WEIGHTS[family] for family in range(3)])[family]
    return _Survey(terms, items, weights, items * np.where(family == PAIR, 1, 4))


def _survey_vectors(rows: sparse.csr_array) -> _Survey:
    """The weights undo the columns' own scales."""
    indices, sizes = rows.indices[rows.data != 0], np.sqrt(np.abs(rows.data[rows.data != 0]))
    terms = np.arange(indices.max(initial=0) + 1) if indices.max(initial=0) < len(indices) else None
    if terms is None:  # Too far apart to count in place.
        terms, indices = np.unique(indices, return_inverse=True)
    items, totals = np.bincount(indices), np.bincount(indices, sizes)
    keep = items > 0
    terms, items, totals = terms[keep].astype(np.uint64), items[keep], totals[keep]
    usual_size = max(1.0, float(np.median(rows.count_nonzero(axis=1))))
    return _Survey(terms, items, items / totals, items, usual_size)


def _terms(content: Content, classes: NDArray[np.uint8] | None) -> tuple[Offsets, Keys, Floats]:
    if isinstance(content, list):
        assert classes is not None
        return text_terms(content, classes)
    assert not isinstance(content, np.ndarray)
    return content.indptr.astype(np.int64), content.indices.astype(np.uint64), content.data


@kernel
def _runs(keys: Keys) -> tuple[Keys, NDArray[np.int32]]:
    """Like `np.unique` with counts, for sorted keys, and with no array as long as they are."""
    count = 0
    for at in range(len(keys)):
        count += at == 0 or keys[at] != keys[at - 1]
    distinct, sizes = np.empty(count, np.uint64), np.zeros(count, np.int32)
    run = -1
    for at in range(len(keys)):
        run += at == 0 or keys[at] != keys[at - 1]
        distinct[run] = keys[at]
        sizes[run] += 1
    return distinct, sizes


@kernel
def _home(table: NDArray[np.void], key: np.uint64) -> np.uint64:
    return (key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & np.uint64(len(table) - 1)


@kernel
def _slot(table: NDArray[np.void], key: np.uint64) -> np.uint64:
    """Where the key is, or else the free slot where it would go."""
    last, slot = np.uint64(len(table) - 1), _home(table, key)
    while (table[slot].key != key) & (table[slot].column >= 0):
        slot = (slot + np.uint64(1)) & last
    return slot


@kernel
def _fill(table: NDArray[np.void], keys: Keys, weights: Floats) -> None:
    for column, key in enumerate(keys):
        entry = table[_slot(table, key)]
        entry.key, entry.column, entry.weight = key, column, weights[column]


@kernel
def _weigh(
    offsets: Offsets, keys: Keys, counts: Floats, table: NDArray[np.void], usual_size: float
) -> tuple:
    """sign(v) sqrt|v| times the term's weight, at unit length. Unknown terms are dropped.

    With a `usual_size` the length is the fourth root of how many times as many terms the row has,
    up to 2: more terms are more evidence.
    """
    kept = np.zeros(len(offsets), np.int64)
    columns = np.empty(len(keys), np.int32)
    values = np.empty(len(keys), np.float32)
    end = 0
    for row in range(len(offsets) - 1):
        square = 0.0
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            prefetch(table, _home(table, keys[min(at + np.uint64(16), np.uint64(len(keys) - 1))]))
            entry = table[_slot(table, keys[at])]
            value = np.copysign(np.sqrt(abs(counts[at])), counts[at]) * entry.weight
            value = min(max(value, np.float32(-1e30)), np.float32(1e30))
            columns[end], values[end] = entry.column, value
            square += np.float64(value) * value
            end += value != 0
        length = min(np.sqrt(np.sqrt((end - kept[row]) / usual_size)), 2.0) if usual_size else 1.0
        inverse = np.float32(length / np.sqrt(square))
        for at in range(np.uint64(kept[row]), np.uint64(end)):
            values[at] *= inverse
        kept[row + 1] = end
    return kept, columns[:end], values[:end]
