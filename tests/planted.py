"""Made-up items whose right tags are known: each tag has its own words or its own direction."""

import numpy as np
from scipy import sparse

from tagindex.items import Items

KINDS = ["text", "dense", "sparse"]


def planted(kind="text", count=300, tags=8, seed=0, first_id=0):
    """Items with one or two of the tags `t0`, `t1`, ... Every seed shares the same tags."""
    random = np.random.default_rng(seed)
    chosen = [random.choice(tags, random.integers(1, 3), replace=False) for _ in range(count)]
    words = [
        [5 * tag + word for tag in own for word in random.choice(5, 3, replace=False)]
        + list(5 * tags + random.choice(20, 2, replace=False))
        for own in chosen
    ]
    counts = np.zeros((count, 5 * tags + 20), np.float32)
    for row, own in enumerate(words):
        counts[row, own] = 1
    content = {
        "text": lambda: [" ".join(f"word{word}" for word in own) for own in words],
        "dense": lambda: counts + random.normal(0, 0.1, counts.shape),
        "sparse": lambda: sparse.csr_array(counts),
    }[kind]()
    ids = [f"item-{first_id + row}" for row in range(count)]
    return Items.of(ids, content, [[f"t{tag}" for tag in own] for own in chosen])
