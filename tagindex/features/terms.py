"""Text and sparse vectors, as TF-IDF rows over the terms that training saw."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tagindex.features.text import PAIR, STEM, WORD, character_classes, text_terms
from tagindex.items import Content, row_count
from tagindex.kernels import Floats, Offsets, Rows, kernel
from tagindex.prefetch import prefetch
from tagindex.threads import blocks, parallel_map

Keys = NDArray[np.uint64]

MOST_TERMS = 2**19
_FAMILY_WEIGHTS = {WORD: 1.0, STEM: 0.7, PAIR: 0.5}
_ENOUGH_TERMS = 2**14  # Up to this many, even the words of a single item are kept.
_SLOT = np.dtype([("key", np.uint64), ("column", np.int32), ("weight", np.float32)])


@dataclass(frozen=True)
class TermFeaturizer:
    """Columns are numbered from the most frequent term down, so H can keep just the first."""

    table: NDArray[np.void]  # An open-addressing hash table of `_SLOT`; column -1 is free.
    width: int
    classes: NDArray[np.uint8] | None  # Of characters. None for sparse vectors.

    @classmethod
    def fit(cls, content: Content) -> Self:
        classes = character_classes() if isinstance(content, list) else None
        count = row_count(content)
        if classes is None:
            _, keys, values = _terms(content, None)
            terms, which, items = np.unique(keys, return_inverse=True, return_counts=True)
            typical = np.bincount(which, np.sqrt(np.abs(values))) / items  # Undoes column scales.
            keep = typical > 0
            weights, worth = 1 / np.where(keep, typical, 1), items
        else:
            parts = parallel_map(
                lambda rows: _terms(content[rows], classes)[1].copy(), blocks(count, 256)
            )
            terms, items = np.unique(np.concatenate(parts), return_counts=True)
            family = terms & 3
            words = family == WORD
            keep = (items > 1) | (words & (words.sum() <= _ENOUGH_TERMS))
            weights = np.array([_FAMILY_WEIGHTS[family] for family in range(3)])[family]
            worth = items * np.where(family == PAIR, 1, 4)  # Words before pairs.
        weights *= 1 + np.log((1 + count) / (1 + items))
        kept = np.flatnonzero(keep)
        kept = kept[np.argsort(-worth[kept], kind="stable")[:MOST_TERMS]]
        table = np.zeros(min(1 << (3 * len(kept) + 1).bit_length(), 2 * MOST_TERMS), _SLOT)
        table["column"] = -1
        _fill(table, terms[kept], weights[kept].astype(np.float32))
        return cls(table, len(kept), classes)

    def __call__(self, content: Content) -> Rows:
        return Rows(*_weigh(*_terms(content, self.classes), self.table))


def _terms(content: Content, classes: NDArray[np.uint8] | None) -> tuple[Offsets, Keys, Floats]:
    if isinstance(content, list):
        assert classes is not None
        return text_terms(content, classes)
    assert not isinstance(content, np.ndarray)
    return content.indptr.astype(np.int64), content.indices.astype(np.uint64), content.data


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
def _weigh(offsets: Offsets, keys: Keys, counts: Floats, table: NDArray[np.void]) -> tuple:
    """sign(v) sqrt|v| times the term's weight, at unit length. Unknown terms are dropped."""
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
        inverse = np.float32(1 / np.sqrt(square))
        for at in range(np.uint64(kept[row]), np.uint64(end)):
            values[at] *= inverse
        kept[row + 1] = end
    return kept, columns[:end], values[:end]
