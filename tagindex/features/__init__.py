"""Featurizers: content in, rows of about unit length out. Each is saved with its model."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tagindex.features.dense import DenseFeaturizer as DenseFeaturizer
from tagindex.features.terms import TermFeaturizer as TermFeaturizer
from tagindex.items import Content
from tagindex.kernels import Floats, Rows

Featurizer: TypeAlias = DenseFeaturizer | TermFeaturizer
Features: TypeAlias = Floats | Rows

_DENSE_SHARE = 0.5


def fit_featurizer(content: Content) -> Featurizer:
    if isinstance(content, np.ndarray):
        return DenseFeaturizer.fit(content)
    if not isinstance(content, list) and content.nnz:  # Dense vectors often come in sparse files.
        width = int(content.indices.max()) + 1
        if content.count_nonzero() >= _DENSE_SHARE * width * content.shape[0]:
            return DenseFeaturizer.fit(content[:, :width].toarray())
    return TermFeaturizer.fit(content)


def has_signal(features: Features) -> NDArray[np.bool_]:
    """False for empty text, text of unknown words only, and zero vectors."""
    if isinstance(features, Rows):
        return features.offsets[1:] > features.offsets[:-1]
    return np.asarray(features.any(axis=1))
