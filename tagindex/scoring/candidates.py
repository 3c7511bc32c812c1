"""The FAISS searches that come before rescoring."""

import numpy as np

from tagindex.codes import Codes
from tagindex.features import Features
from tagindex.index import HammingIndex
from tagindex.kernels import Floats, Rows
from tagindex.scoring.rescorer import Query, Rescorer

VOTER_COUNT = 24


class CandidateFinder:
    def __init__(self, rescorer: Rescorer, tags: HammingIndex) -> None:
        self._tags, self._shortlist_size = tags, rescorer.shortlist_size
        voters = rescorer.voters.codes
        self._voters = HammingIndex(voters, "flat") if len(voters) else None

    def __call__(
        self, features: Features, relaxed: Floats, codes: Codes, known: Rows | None
    ) -> Query:
        no_rows, no_columns = Rows.empty(len(codes)), np.empty((len(codes), 0), np.int32)
        voters = (
            self._voters.nearest(codes, VOTER_COUNT) if self._voters else (no_columns, no_columns)
        )
        return Query(
            relaxed,
            codes,
            features if isinstance(features, Rows) else no_rows,
            known.at_unit_length() if known else no_rows,
            *self._tags.nearest(codes, self._shortlist_size),
            *voters,
            further=no_columns,
        )
