"""Completion from an item's other tags alone: `python -m ... METHOD FOLDER` prints first picks.

The folder holds `train.npz` and `known.npz`, items by tags. The output is JSON: for each of the
method's settings, each known item's best missing tag.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import linalg, sparse


def ease(train: sparse.csr_matrix, known: sparse.csr_matrix) -> Iterator[np.ndarray]:
    """Steck (2019): a ridge regression from tags to tags with a zero diagonal."""
    gram = (train.T @ train).toarray()
    gram[np.diag_indices_from(gram)] += 50
    inverse = linalg.inv(gram, overwrite_a=True)
    scores = known @ (inverse / -inverse.diagonal())
    scores[known.nonzero()] = -np.inf
    yield scores.argmax(axis=1)


def implicit(train: sparse.csr_matrix, known: sparse.csr_matrix) -> Iterator[np.ndarray]:
    """Alternating least squares, in three settings."""
    from implicit.als import AlternatingLeastSquares

    for factors, alpha in ((16, 3), (32, 10), (128, 10)):
        model = AlternatingLeastSquares(factors, 30, alpha, num_threads=1, random_state=0)
        model.fit(train, show_progress=False)
        yield model.recommend(np.arange(known.shape[0]), known, 1, recalculate_user=True)[0][:, 0]


if __name__ == "__main__":
    method = {"ease": ease, "implicit": implicit}[sys.argv[1]]
    matrices = [sparse.load_npz(Path(sys.argv[2], f"{name}.npz")) for name in ("train", "known")]
    print(json.dumps([picks.tolist() for picks in method(*matrices)]))
