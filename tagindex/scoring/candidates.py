"""The FAISS searches that come before rescoring."""

import numpy as np

from tagindex.features import Features
from tagindex.hashing import Encoding
from tagindex.index import HammingIndex
from tagindex.kernels import Rows
from tagindex.scoring.evidence import Query
from tagindex.scoring.rescorer import Rescorer

VOTER_COUNT = 24


class CandidateFinder:
    def __init__(self, rescorer: Rescorer, tags: HammingIndex) -> None:
        self._tags, self._shortlist_size = tags, rescorer.shortlist_size
        voters = rescorer.voters.codes
        self._voters = HammingIndex(voters, "flat") if len(voters) else None

    def __call__(self, features: Features, encoding: Encoding, known: Rows | None) -> Query:
        relaxed, codes, _ = encoding
        no_rows, no_columns = Rows.empty(len(codes)), np.empty((len(codes), 0), np.int32)
        terms = features if isinstance(features, Rows) else no_rows
        known = known.at_unit_length() if known else no_rows
        shortlist = self._tags.nearest(codes, self._shortlist_size)
        voters = no_columns, no_columns
        if self._voters:
            voters = self._voters.nearest(codes, VOTER_COUNT)
        return Query(relaxed, codes, terms, known, *shortlist, *voters, no_columns)
