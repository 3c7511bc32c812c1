"""The FAISS searches that come before rescoring."""

import numpy as np

from tagindex.codes import Codes
from tagindex.features import Features
from tagindex.hashing import Encoding, LinearMap
from tagindex.index import HammingIndex
from tagindex.kernels import Rows
from tagindex.scoring.completion import pulled_codes
from tagindex.scoring.evidence import Query
from tagindex.scoring.rescorer import Rescorer

# In completion the voters are sought nearer the known tags, and only some will have them.
_PREDICTION_VOTERS, _COMPLETION_VOTERS, _PULL = 24, 96, 0.3


class CandidateFinder:
    def __init__(
        self, rescorer: Rescorer, hidden: LinearMap | None, tag_codes: Codes, tags: HammingIndex
    ) -> None:
        self._hidden = hidden
        self._rescorer, self._tag_codes, self._tags = rescorer, tag_codes, tags
        voters = rescorer.voters.codes
        self._voters = HammingIndex(voters, "flat") if len(voters) else None

    def __call__(self, features: Features, encoding: Encoding, known: Rows | None) -> Query:
        relaxed, codes, _ = encoding
        no_rows, no_columns = Rows.empty(len(codes)), np.empty((len(codes), 0), np.int32)
        shortlist = self._tags.nearest(codes, self._rescorer.shortlist_size)
        voters = no_columns, no_columns
        if self._voters and known:
            pulled = pulled_codes(relaxed, known, self._tag_codes, _PULL)
            voters = self._voters.nearest(pulled, _COMPLETION_VOTERS)
        elif self._voters and self._rescorer.predicts_by_votes:
            voters = self._voters.nearest(codes, _PREDICTION_VOTERS)
        terms = features if isinstance(features, Rows) else no_rows
        known = known.at_unit_length() if known else no_rows
        units = self._hidden.apply(features)[0] if self._hidden else relaxed
        return Query(units, codes, terms, known, *shortlist, *voters, no_columns)
