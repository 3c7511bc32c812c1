"""The graph of each item's nearest neighbours by cosine: exact on small data, else approximate."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.kernels import Floats, kernel
from tagindex.learning.papers.products import Compressed, compressed
from tagindex.prefetch import prefetch
from tagindex.progress import Progress
from tagindex.threads import blocks, parallel_map, thread_count

Nearest = tuple[NDArray[np.int32], Floats]  # (n, k) items and their cosines, best first

LEAF_ITEMS = 1_024
TREES = 6
POSTINGS_IN_ALL = 1 << 26  # Spread over the items, each of which gets at least...
POSTINGS_EACH = 512
CANDIDATES_EACH = 2  # Rescored exactly, for each neighbour wanted.
STAGE = "finding neighbours"


def neighbour_graph(
    features: Floats | sparse.csr_array,
    k: int,
    random: np.random.Generator,
    progress: Progress,
    known: sparse.csr_array | None = None,
) -> sparse.csr_array:
    """(n, n), symmetric: the cosine, if positive, where either item is among the other's k nearest.

    Sparse rows of `features` have unit length or are zero. `known` is the graph of the first
    items, which are then not searched for again.
    """
    count, first = features.shape[0], 0 if known is None else known.shape[0]
    items, cosines = nearest = np.zeros((count, k), np.int32), np.zeros((count, k), np.float32)
    if isinstance(features, np.ndarray):
        _search_forest(features, first, nearest, random, progress)
    else:
        _search_postings(features, first, nearest, progress)
    starts = np.arange(0, count * k + 1, k)
    graph = sparse.csr_array((cosines.ravel(), items.ravel(), starts), shape=(count, count))
    graph.eliminate_zeros()
    if known is not None:
        known = known.copy()
        known.resize(count, count)
        graph += known
    return graph.maximum(graph.T).tocsr()


def _search_forest(
    features: Floats, first: int, nearest: Nearest, random: np.random.Generator, progress: Progress
) -> None:
    """Compares the items that share a leaf of a random projection tree."""

    def search(leaf: NDArray) -> None:
        rows = features[leaf]
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
        asking = leaf >= first
        _offer_leaf(leaf[asking], leaf, rows[asking] @ rows.T, nearest)

    trees = TREES if len(features) > LEAF_ITEMS else 1
    for tree in range(trees):
        leaves = [np.arange(len(features))]
        while len(leaves[-1]) > LEAF_ITEMS:
            leaves = [half for leaf in leaves for half in _halves(features, leaf, random)]
        parallel_map(search, leaves)
        progress(STAGE, tree + 1, trees)


def _halves(features: Floats, leaf: NDArray, random: np.random.Generator) -> list[NDArray]:
    """Splits at the median along the line through two of the items. The larger half is last."""
    one, other = features[random.choice(leaf, 2, replace=False)]
    along = [features[leaf[block]] @ (one - other) for block in blocks(len(leaf), LEAF_ITEMS)]
    middle = len(leaf) // 2
    return np.split(leaf[np.argpartition(np.concatenate(along), middle)], [middle])


@kernel
def _offer_leaf(asking: NDArray, leaf: NDArray, table: Floats, nearest: Nearest) -> None:
    for i, item in enumerate(asking):
        items, cosines = nearest[0][item], nearest[1][item]
        for j in range(len(leaf)):
            if table[i, j] > cosines[-1] and leaf[j] != item:
                _offer(leaf[j], table[i, j], items, cosines)


def _search_postings(
    features: sparse.csr_array, first: int, nearest: Nearest, progress: Progress
) -> None:
    """Finds candidates through each item's rarest features, and rescores the best of them."""
    count = features.shape[0]
    by_item, by_feature = compressed(features), compressed(features.tocsc())
    budget = max(POSTINGS_EACH, POSTINGS_IN_ALL // count)

    def search(block: slice) -> None:
        _offer_postings(
            first + block.start, first + block.stop, by_item, by_feature, budget, nearest
        )

    parts = blocks(count - first, max(512, count // 256))
    for group in blocks(len(parts), 4 * thread_count()):
        parallel_map(search, parts[group])
        progress(STAGE, group.stop, len(parts))


@kernel
def _offer_postings(
    first: int,
    last: int,
    by_item: Compressed,
    by_feature: Compressed,
    budget: int,
    nearest: Nearest,
) -> None:
    """For items `first` to `last`: sums partial cosines over at most `budget` postings each."""
    starts, features, values = by_item
    lists, holders, weights = by_feature
    partial = np.zeros(len(starts) - 1, np.float32)
    dense = np.zeros(len(lists) - 1, np.float32)
    seen = np.empty(budget, np.uint32)
    candidates = np.zeros(CANDIDATES_EACH * nearest[0].shape[1], np.int32)
    scores = np.zeros(len(candidates), np.float32)
    for item in range(first, last):
        own = features[starts[item] : starts[item + 1]]
        own_values = values[starts[item] : starts[item + 1]]
        lengths = lists[own + 1] - lists[own]
        for feature in own:
            prefetch(holders, lists[feature])
            prefetch(weights, lists[feature])
        used = 0
        for entry in np.argsort(lengths):
            taken = min(lengths[entry], budget - used)
            # Items read different parts of a list that is too long, so that none become hubs.
            begin = lists[own[entry]] + item * 7919 % (lengths[entry] - taken + 1)
            for posting in range(np.uint64(begin), np.uint64(begin + taken)):
                seen[used] = other = np.uint32(holders[posting])
                partial[other] += own_values[entry] * weights[posting]
                used += 1
        partial[item] = scores[:] = 0
        for other in seen[:used]:
            if partial[other] > scores[-1]:
                _offer(other, partial[other], candidates, scores)
            partial[other] = 0
        dense[own] = own_values
        best = candidates[: np.count_nonzero(scores)]
        for other in best:
            for entry in range(starts[other], starts[other + 1] + 15, 16):
                prefetch(features, entry)
                prefetch(values, entry)
        for other in best:
            cosine = np.float32(0)
            for entry in range(starts[other], starts[other + 1]):
                cosine += dense[np.uint32(features[entry])] * values[entry]
            if cosine > nearest[1][item, -1]:
                _offer(other, cosine, nearest[0][item], nearest[1][item])
        dense[own] = 0


@kernel
def _offer(item: int, score: np.float32, items: NDArray[np.int32], scores: Floats) -> None:
    """Inserts into a list kept best first, dropping its last, unless `item` is there already."""
    for place in range(len(items)):
        if items[place] == item and scores[place] > 0:
            return
    place = len(items) - 1
    while place > 0 and scores[place - 1] < score:
        items[place], scores[place] = items[place - 1], scores[place - 1]
        place -= 1
    items[place], scores[place] = item, score
