"""Notices test items that the model was trained on: by content, since ids may differ or clash."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from tagindex.items import Content, Items


def fingerprints(content: Content) -> Iterator[int]:
    if isinstance(content, list):
        return (xxh3_64_intdigest(text.encode()) for text in content)
    if isinstance(content, np.ndarray):
        return (xxh3_64_intdigest(row.tobytes()) for row in content)
    cells = np.column_stack([content.indices.astype(np.int32), content.data.view(np.int32)])
    return (xxh3_64_intdigest(cells[a:b].tobytes()) for a, b in pairwise(content.indptr))


def count_trained_on(tested: Counter[int], trained: Iterable[Items]) -> int:
    """How many of the counted fingerprints belong to a training item."""
    shared = {mark for items in trained for mark in fingerprints(items.content) if mark in tested}
    return sum(tested[mark] for mark in shared)
