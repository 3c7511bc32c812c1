"""The rescoring kernels against a dense transcription."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import tagindex
from tagindex.codes import hamming
from tagindex.hashing import LinearMap
from tagindex.index import HammingIndex
from tagindex.learning.ranking.associations import AssociationLearner
from tagindex.scoring import evidence as kinds
from tagindex.scoring.associations import WEIGHT_UNIT
from tagindex.scoring.candidates import CandidateFinder
from tagindex.scoring.rescorer import Voters
from tagindex.vocabulary import Edits, Vocabulary
from tests.planted import planted

TAGS = 60


def dense(table, field):
    matrix = np.zeros((len(table.offsets) - 1, TAGS))
    terms = np.repeat(np.arange(len(matrix)), np.diff(table.offsets))
    matrix[terms, table.postings["tag"]] = table.postings[field]
    return matrix


@pytest.mark.parametrize("hidden_units", [0, 96])
@pytest.mark.parametrize("completing", [False, True])
def test_evidence_and_scores_match_their_formulas(completing, hidden_units):
    items, new = (planted(count=count, tags=TAGS, seed=count) for count in (1500, 20))
    texts = [f"{text} {tags[0]}" for text, tags in zip(new.content, new.tags, strict=True)]
    tagger = tagindex.train(items.content, items.tags, bits=64)
    model, vocabulary = tagger.model, Vocabulary(tagger.model.tags, Edits())
    voter_tags = vocabulary.per_item(items.tags).matrix(TAGS)
    rescorer = model.rescorer._replace(
        voters=Voters.of(tagger.encode(items.content), voter_tags), predicts_by_votes=True
    )
    features = model.featurizer(texts)
    hidden = None
    if hidden_units:
        random = np.random.default_rng(0)
        weights = 3 * random.normal(size=(model.featurizer.width, hidden_units))
        hidden = LinearMap.of(weights, random.normal(size=hidden_units), dense=False)
        weights = random.integers(-20, 20, (TAGS, hidden_units), np.int8)
        voter_units = hidden.apply(model.featurizer(items.content))[0]
        rescorer = rescorer._replace(
            classifiers=rescorer.classifiers._replace(weights=weights),
            voters=Voters.of_units(voter_units, voter_tags),
        )
    known = vocabulary.per_item([tags[1:] for tags in new.tags]) if completing else None
    finder = CandidateFinder(rescorer, hidden, model.tag_codes, HammingIndex(model.tag_codes))
    query = finder(features, model.hash_function(features), known)
    offsets, tags, scores, distances, evidence = kinds.rescore(
        rescorer, model.tag_codes, query, completing, True
    )

    x, y = features.matrix(model.featurizer.width).toarray(), query.known.matrix(TAGS).toarray()
    weights, numbers = rescorer.classifiers
    units = hidden.apply(features)[0] if hidden else model.hash_function(features).relaxed
    all_distances = hamming(query.codes[:, None], model.tag_codes)
    if hidden:
        means = voter_units.mean(axis=0)
        apart = ((units > means)[:, None] != (voter_units > means)).sum(axis=2)
        assert np.array_equal(query.voters, apart.argsort(kind="stable")[:, : len(query.voters[0])])
    voter_shares = query.voter_distances / (hidden_units or 64)
    ballots = np.exp(-20 * voter_shares)
    voted, knows = voter_tags.toarray()[query.voters], (y > 0).sum(axis=1, keepdims=True)
    agreement = np.where(knows, np.einsum("ivt,it->iv", voted, y > 0) / knows.clip(1), 1) ** 2
    votes = np.einsum("iv,ivt->it", ballots * agreement, voted)
    ballots *= agreement + 0.02 * (knows > 0)
    expected = {
        kinds.NEARNESS: 1 - all_distances / 32,
        kinds.CLASSIFIER: units.clip(0) @ weights.T * numbers[:, 0] + numbers[:, 1],
        kinds.FREQUENCY: np.log1p(model.counts) + np.zeros((20, 1)),
        kinds.TERM_WEIGHT: x @ dense(rescorer.terms, "weight") / WEIGHT_UNIT,
        kinds.TERM_SHARE: ((x != 0) @ dense(rescorer.terms, "share") / 255) ** 0.25,
        kinds.NAME: (x != 0) @ dense(rescorer.terms, "name") / 255,
        kinds.VOTES: np.sqrt(votes / ballots.sum(axis=1, keepdims=True)),
        kinds.VOTER_NEARNESS: 1 - 2 * voter_shares[:, :1] + np.zeros(TAGS),
        kinds.KNOWN_WEIGHT: y @ dense(rescorer.known_tags, "weight") / WEIGHT_UNIT,
    }
    blend = rescorer.completion if completing else rescorer.prediction
    for item in range(20):
        own = slice(offsets[item], offsets[item + 1])
        rows = evidence[item, :, : own.stop - own.start]
        assert set(tags[own]) >= set(query.shortlist[item]) - set(np.flatnonzero(y[item]))
        assert np.array_equal(distances[own], all_distances[item, tags[own]])
        assert rows[kinds.NAME].max() == 1
        for kind, values in expected.items():
            assert np.allclose(rows[kind], values[item, tags[own]], atol=0.02), kind
        for kind in (kinds.NEARNESS, kinds.CLASSIFIER, kinds.TERM_WEIGHT, kinds.KNOWN_WEIGHT):
            assert np.allclose(rows[kind + 1], rows[kind] - rows[kind].max(), atol=1e-5)
        units = blend.weights @ rows
        logits = units[0] + blend.outputs[1:] @ units[1:].clip(0)
        assert np.allclose(scores[own], expit(logits), atol=1e-4)


def test_each_term_keeps_its_most_frequent_tags_over_several_shards():
    random = np.random.default_rng(0)
    x, y = random.random((400, 12)) < 0.3, random.random((400, TAGS)) < 0.4
    terms, tags = sparse.csr_array(x, dtype=np.float32), sparse.csr_array(y, dtype=np.float32)
    whole, parts = (AssociationLearner(12, np.ones(TAGS), per_term) for per_term in (5, TAGS))
    whole.count(terms, tags)
    for rows in (slice(150), slice(150, None)):
        parts.count(terms[rows], tags[rows])
    shares = x.T.astype(int) @ y / (x.sum(axis=0)[:, None] + 1)
    expected = np.where(shares >= 0.34, np.rint(255 * shares**2), 0)
    assert np.array_equal(dense(parts.table(0.17), "share"), expected)
    assert np.array_equal(
        np.sort(dense(whole.table(0.17), "share"))[:, -6:],
        np.sort(expected)[:, -6:] * [0, 1, 1, 1, 1, 1],
    )
