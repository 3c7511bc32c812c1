"""What the default method keeps for rescoring a shortlist."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex.codes import Codes, pack
from tagindex.kernels import Floats, Ints
from tagindex.scoring.associations import Associations
from tagindex.scoring.blend import Blend

SCALE, BIAS, LOG_COUNT, SHIFT = range(4)  # The columns of `Classifiers.numbers`.
_VOTER_BITS = 256


class Classifiers(NamedTuple):
    """A logistic classifier per tag, on the positive part of the hidden layer or relaxed code."""

    weights: NDArray[np.int8]
    numbers: Floats  # (tags, 4). The shift is added to the blend's logit, for added tags.

    @classmethod
    def of(cls, weights: NDArray[np.int8], scales: Floats, biases: Floats, counts: NDArray) -> Self:
        columns = scales, biases, np.log1p(counts), np.zeros(len(scales))
        return cls(weights, np.stack(columns, axis=1, dtype=np.float32))


class Voters(NamedTuple):
    """Training items, as codes and tags alone.

    H gives items with like tags like codes, which hides what tells them apart. So where there is
    a hidden layer, a voter's code says instead which of its first units are above their means.
    """

    codes: Codes
    offsets: Ints
    tags: Ints
    means: Floats  # Empty if the codes are H's.

    @classmethod
    def of(cls, codes: Codes, tags: sparse.csr_array) -> Self:
        offsets, columns = tags.indptr.astype(np.int32), tags.indices.astype(np.int32)
        return cls(codes, offsets, columns, np.zeros(0, np.float32))

    @classmethod
    def of_units(cls, units: Floats, tags: sparse.csr_array) -> Self:
        means = units[:, :_VOTER_BITS].mean(axis=0)
        return cls.of(unit_codes(units, means), tags)._replace(means=means)

    @classmethod
    def none(cls, bits: int) -> Self:
        return cls.of(np.zeros((0, bits // 8), np.uint8), sparse.csr_array((0, 1)))


def unit_codes(units: Floats, means: Floats) -> Codes:
    return pack(units[:, : len(means)] - means)


class Rescorer(NamedTuple):
    classifiers: Classifiers
    terms: Associations
    added_terms: Associations  # Those of the tags added since training.
    known_tags: Associations
    voters: Voters
    prediction: Blend
    completion: Blend
    predicts_by_votes: bool  # Completion always uses the voters, if there are any.
    shortlist_size: int
    pointed_size: int  # The candidates that each table of associations may add.
