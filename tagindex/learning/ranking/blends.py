"""The two blends, fitted to what the rescorer sees on the validation items."""

import numpy as np
from scipy import sparse

from tagindex.codes import Codes
from tagindex.hashing import HashFunction, LinearMap
from tagindex.hits import owners
from tagindex.index import HammingIndex
from tagindex.kernels import Rows
from tagindex.learning.calibration import are_true, split_tags
from tagindex.learning.ranking.network import Sample, fit_network, gain_from
from tagindex.learning.training_set import TrainingSet
from tagindex.scoring.candidates import CandidateFinder
from tagindex.scoring.evidence import ONE, VOTER_NEARNESS, VOTES, rescore
from tagindex.scoring.rescorer import Rescorer
from tagindex.threads import blocks

# Many voters cost time in every query, so they must save this share of the loss.
_CHEAP_VOTERS, _LEAST_GAIN = 2_048, 0.0075
# Items come in families of near copies, which validation items find in training more often than
# later items do. Predicted logits are lowered by this much.
_CAUTION = 0.07
# An item's tags go together, so against the blends' prior they count as no more than this many.
_TAGS_APART = 4


def fit_blends(
    data: TrainingSet,
    hash_function: HashFunction,
    tag_codes: Codes,
    hidden_layer: LinearMap | None,
    rescorer: Rescorer,
    random: np.random.Generator,
) -> Rescorer:
    """The rescorer with its blends fitted. It predicts by votes only if they help."""
    count, tags = data.validation.size, data.validation.tags
    if not count:
        return rescorer
    worth = min(1, _TAGS_APART * count / max(tags.nnz, 1))
    finder = CandidateFinder(rescorer, hidden_layer, tag_codes, HammingIndex(tag_codes, "flat"))

    def sample(known: Rows | None, truth: sparse.csr_array) -> Sample:
        parts = blocks(count, 1024)  # All the evidence at once would set training's peak memory.
        return Sample.join([part(rows, known and known.part(rows), truth[rows]) for rows in parts])

    def part(rows: slice, known: Rows | None, truth: sparse.csr_array) -> Sample:
        features = data.validation.take(rows).inputs()
        query = finder(features, hash_function(features), known)
        offsets, found, scores, _, evidence = rescore(rescorer, tag_codes, query, bool(known), True)
        items = owners(offsets)
        right = are_true(truth, items, found)
        kept, weights = Sample.choose(right, scores, items, random)
        places = kept - offsets[items[kept]]
        targets = right[kept].astype(np.float32)
        return Sample(evidence[items[kept], :, places], targets, worth * weights)

    predicting, by_votes = sample(None, tags), rescorer.predicts_by_votes
    if by_votes and len(rescorer.voters.codes) > _CHEAP_VOTERS:
        by_votes = gain_from(VOTES, predicting, random) >= _LEAST_GAIN
        predicting.evidence[:, [VOTES, VOTER_NEARNESS]] *= by_votes
    prediction = fit_network(predicting, random)
    prediction.weights[0, ONE] -= _CAUTION

    splits = [split_tags(tags, random) for _ in range(min(4, 1 + 3_000 // count))]
    completing = Sample.join([sample(Rows.of(known), hidden) for known, hidden in splits])
    completion = fit_network(completing, random)
    return rescorer._replace(
        prediction=prediction, completion=completion, predicts_by_votes=bool(by_votes)
    )
