"""The metrics against scikit-learn's and napkinXC's, on made-up rankings and on a real model's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve
from sklearn.preprocessing import MultiLabelBinarizer

from tagindex.evaluation import evaluate, metrics
from tagindex.evaluation.pairs import Pairs

TAGS = 30
tag_lists = st.lists(st.integers(0, TAGS - 1), unique=True)
cases = st.lists(st.tuples(tag_lists.filter(len), tag_lists), min_size=1, max_size=12)


def close(expected):
    return pytest.approx(expected, abs=2e-6)


@pytest.fixture(scope="module")
def napkinxc():
    return pytest.importorskip("napkinxc.metrics", reason="needs `pip install napkinxc`")


def napkinxc_figures(napkinxc, true, ranked, weights):
    curves = {
        "precision": napkinxc.precision_at_k(true, ranked, k=10),
        "recall": napkinxc.recall_at_k(true, ranked, k=10),
        "ndcg": napkinxc.ndcg_at_k(true, ranked, k=10),
        "ps_precision": napkinxc.psprecision_at_k(true, ranked, weights, k=10),
        "coverage": napkinxc.coverage_at_k(true, ranked, k=10),
    }
    return {f"{name}@{k}": curve[k - 1] for name, curve in curves.items() for k in metrics.CUTS}


@given(case=cases)
def test_ranking_metrics_equal_napkinxcs_on_rankings_of_any_length(napkinxc, case):
    true, ranked = map(list, zip(*case, strict=True))
    weights = np.linspace(1, 9, TAGS)
    figures = metrics.ranking_metrics(Pairs.of(ranked), Pairs.of(true), weights)
    expected = napkinxc_figures(napkinxc, true, ranked, weights)
    assert {name: figures[name] for name in expected} == close(expected)


@given(case=cases)
def test_assignment_metrics_equal_scikit_learns(case):
    true, assigned = zip(*case, strict=True)
    figures = metrics.assignment_metrics(Pairs.of(assigned), Pairs.of(true), TAGS)
    binarizer = MultiLabelBinarizer(classes=range(TAGS))
    matrices = binarizer.fit_transform(true), binarizer.transform(assigned)
    used = np.flatnonzero(sum(matrices).any(axis=0))
    micro = sklearn.precision_recall_fscore_support(*matrices, average="micro", zero_division=0)
    assert [figures[f"micro_{name}"] for name in ("precision", "recall", "f1")] == close(micro[:3])
    assert figures["macro_f1"] == close(sklearn.f1_score(*matrices, labels=used, average="macro"))


def test_a_models_figures_equal_napkinxcs(napkinxc, tagger, train_items, held_out):
    def numbered(tag_lists):
        return [[tagger.names.index(tag) for tag in tags] for tags in tag_lists]

    ranked = numbered([h.tag for h in hits] for hits in tagger.predict(held_out.content, top_k=10))
    weights = napkinxc.Jain_et_al_inverse_propensity(numbered(train_items.tags))
    expected = napkinxc_figures(napkinxc, numbered(held_out.tags), ranked, weights)
    figures = evaluate(tagger, held_out).as_json()["prediction"]
    assert 0.3 < figures["recall@3"] < 0.95
    assert {name: figures[name] for name in expected} == close(expected)


def test_a_models_figures_equal_scikit_learns(tagger, held_out):
    binarizer = MultiLabelBinarizer(classes=tagger.names)
    true = binarizer.fit_transform(held_out.tags)
    assigned = binarizer.transform(
        [h.tag for h in hits] for hits in tagger.predict(held_out.content)
    )
    hits = tagger.predict(held_out.content, top_k=len(tagger.names))
    order, scores = hits.tags.reshape(true.shape), hits.scores.reshape(true.shape)
    merit = -np.argsort(order, axis=1)  # Free of ties, unlike the scores.
    right, top = np.take_along_axis(true, order, 1)[:, :5].ravel(), scores[:, :5].ravel()
    measured, stated = calibration_curve(right, top, n_bins=10)
    counts = np.histogram(top, 10, (0, 1))[0]
    expected = {
        "map@20": sklearn.label_ranking_average_precision_score(true, merit),
        "ndcg@5": sklearn.ndcg_score(true, merit, k=5),
        "micro_f1": sklearn.f1_score(true, assigned, average="micro"),
        "macro_f1": sklearn.f1_score(true, assigned, average="macro"),
        "calibration_error": np.average(abs(measured - stated), weights=counts[counts > 0]),
    }
    figures = evaluate(tagger, held_out).as_json()["prediction"]
    assert {name: figures[name] for name in expected} == close(expected)
