"""The two blends, fitted to what the rescorer sees on the validation items."""

import numpy as np
from scipy import sparse

from tagindex.codes import Codes
from tagindex.hashing import HashFunction
from tagindex.index import HammingIndex
from tagindex.kernels import Rows
from tagindex.learning.calibration import are_true, split_tags
from tagindex.learning.ranking.network import Sample, fit_network, gain_from
from tagindex.learning.training_set import TrainingSet
from tagindex.scoring.candidates import CandidateFinder
from tagindex.scoring.evidence import ONE, VOTES, Query, rescore
from tagindex.scoring.rescorer import Rescorer, Voters

# Many voters cost time in every query, so they must save this share of the loss.
_CHEAP_VOTERS, _LEAST_GAIN = 2_048, 0.005
# Items come in families of near copies, which validation items find in training more often than
# later items do. Predicted logits are lowered by this much.
_CAUTION = 0.07


def fit_blends(
    data: TrainingSet,
    hash_function: HashFunction,
    tag_codes: Codes,
    rescorer: Rescorer,
    random: np.random.Generator,
) -> Rescorer:
    """The rescorer with its blends fitted, and without its voters unless they help."""
    if not data.validation.size:
        return rescorer._replace(voters=Voters.none(len(hash_function.intercept)))
    features, tags = data.validation.inputs(), data.validation.tags
    finder = CandidateFinder(rescorer, HammingIndex(tag_codes, "flat"))
    query = finder(features, hash_function(features), None)

    def sample(query: Query, truth: sparse.csr_array, completing: bool) -> Sample:
        offsets, found, scores, _, evidence = rescore(rescorer, tag_codes, query, completing, True)
        owners = np.repeat(np.arange(data.validation.size), np.diff(offsets))
        right = are_true(truth, owners, found)
        kept, weights = Sample.choose(right, scores, owners, random)
        owners = owners[kept]
        return Sample(
            evidence[owners, :, kept - offsets[owners]], right[kept].astype("f4"), weights
        )

    predicting = sample(query, tags, False)
    if (
        len(rescorer.voters.codes) > _CHEAP_VOTERS
        and gain_from(VOTES, predicting, random) < _LEAST_GAIN
    ):
        predicting.evidence[:, VOTES] = 0
        rescorer = rescorer._replace(voters=Voters.none(query.relaxed.shape[1]))
        query = query._replace(voters=query.further, voter_distances=query.further)
    prediction = fit_network(predicting, random)
    prediction.weights[0, ONE] -= _CAUTION

    completing = []
    for _ in range(min(4, 1 + 3_000 // data.validation.size)):
        known, hidden = split_tags(tags, random)
        query = query._replace(known=Rows.of(known).at_unit_length())
        completing.append(sample(query, hidden, True))
    completion = fit_network(Sample.join(completing), random)
    return rescorer._replace(prediction=prediction, completion=completion)
