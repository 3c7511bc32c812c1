"""The FAISS searches that come before rescoring."""

import numpy as np

from tagindex.codes import Codes
from tagindex.features import Features
from tagindex.hashing import Encoding, LinearMap
from tagindex.index import HammingIndex
from tagindex.kernels import Floats, Rows
from tagindex.scoring.completion import pulled_codes
from tagindex.scoring.evidence import Query
from tagindex.scoring.rescorer import Rescorer, unit_codes

# Completion takes more voters, since only some will have the known tags.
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
        units = self._hidden.apply(features)[0] if self._hidden else relaxed
        voters = no_columns, no_columns
        if self._voters and (known or self._rescorer.predicts_by_votes):
            count = _COMPLETION_VOTERS if known else _PREDICTION_VOTERS
            voters = self._voters.nearest(self._voter_codes(encoding, units, known), count)
        terms = features if isinstance(features, Rows) else no_rows
        known = known.at_unit_length() if known else no_rows
        return Query(units, codes, terms, known, *shortlist, *voters, no_columns)

    def _voter_codes(self, encoding: Encoding, units: Floats, known: Rows | None) -> Codes:
        if self._hidden:
            return unit_codes(units, self._rescorer.voters.means)
        if known:  # Among H's codes, they can be sought nearer the known tags.
            return pulled_codes(encoding.relaxed, known, self._tag_codes, _PULL)
        return encoding.codes
