"""The default method on real data. These fail if its accuracy drops."""

from functools import cache

import pytest

import tagindex
from benchmarks.calibration import LOOKUP_F1
from benchmarks.completion import TARGETS as COMPLETION
from benchmarks.completion import Halves
from benchmarks.frame import Dataset
from benchmarks.hamming_accuracy import hamming_precision
from tagindex.evaluation import evaluate

# P@1 and P@5: the best of Omikuji, PECOS and napkinXC less 0.3. On bibtex the published P@1. On
# delicious the mean of many runs less twice their spread, since another CPU rounds differently.
FLOORS = {
    "bibtex": (65.1, 28.3),
    "corel5k": (35.3, 22.2),
    "delicious": (69.2, 59.7),
    "fasttext_cooking": (71.1, 30.3),
    "debtags": (79.8, 45.7),
    "debtags_minilm": (74.6, 44.4),
}
# Hamming-only P@1 at the default length: the better of the papers' methods, plus the lead to keep.
HAMMING_FLOORS = {"bibtex": 61.2 + 1, "delicious": 55.1 + 10, "debtags": 73.3 + 5}


@cache
def trained(folder):
    dataset = Dataset(folder)
    tagger = tagindex.train(dataset.train.content, dataset.train.tags)
    return tagger, dataset.test, evaluate(tagger, dataset.test).as_json()


@pytest.mark.parametrize("name", FLOORS)
def test_prediction_is_as_good_as_the_best_peers(shared, name):
    _, test, figures = trained(shared / "data" / name)
    scale = 100 * figures["items"] / len(test)  # Published figures count untagged items too.
    assert scale * figures["prediction"]["precision@1"] >= FLOORS[name][0]
    assert scale * figures["prediction"]["precision@5"] >= FLOORS[name][1]


@pytest.mark.parametrize("name", HAMMING_FLOORS)
def test_distance_alone_leads_the_papers_methods(shared, name):
    tagger, test, _ = trained(shared / "data" / name)
    assert hamming_precision(tagger, test) >= HAMMING_FLOORS[name]


@pytest.mark.parametrize("name", FLOORS)
def test_scores_are_calibrated(shared, name):
    _, _, figures = trained(shared / "data" / name)
    assert figures["prediction"]["calibration_error"] <= 0.03


@pytest.mark.parametrize("name", [name for name in COMPLETION if name in FLOORS])
def test_completion_reaches_its_target(shared, name):
    tagger, test, _ = trained(shared / "data" / name)
    assert Halves.of(test).precision_of(tagger) >= COMPLETION[name]


@pytest.mark.parametrize("name", LOOKUP_F1)
def test_lookup_at_the_default_radius_reaches_its_target(shared, name):
    _, _, figures = trained(shared / "data" / name)
    f1_at = {point["radius"]: point["f1"] for point in figures["radii"]}
    assert f1_at[figures["radius"]] >= LOOKUP_F1[name]
