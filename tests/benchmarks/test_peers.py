"""The comparison's arithmetic, and a real trial of tagindex. The peers need their own installs."""

import json

import pytest

from benchmarks.frame import Dataset, Run
from benchmarks.peers.comparison import Comparison, summary_rows
from benchmarks.peers.trials import Trials
from tests.planted import planted


@pytest.fixture
def trials(tmp_path):
    folder = tmp_path / "planted"
    folder.mkdir()
    for seed, part in enumerate(("train", "test")):
        items = planted(seed=seed)
        rows = zip(items.ids, items.content, items.tags, strict=True)
        lines = [json.dumps({"id": id_, "text": text, "tags": tags}) for id_, text, tags in rows]
        (folder / f"{part}.jsonl").write_text("\n".join(lines))
    return Trials(Run(tmp_path, None, [1], True, tmp_path, tmp_path), Dataset(folder))


def record(trials, system, precision, train, batch, finished):
    figures = {"P@1": precision, "P@5": 20, "finished": finished, "train": {"wall": train}}
    figures |= {"batch": {"wall": batch}, "single": {"wall": batch}}
    for stage in ("train", "predict"):
        (trials.folder / f"{system}.{stage}.1.json").write_text(json.dumps(figures))


def test_each_row_is_against_the_best_peer_at_that_task(trials):
    record(trials, "tagindex", 10, train=2, batch=1e-6, finished=trials.started)
    record(trials, "tagindex-text", 70, train=9, batch=9e-6, finished=trials.started)
    record(trials, "pecos", 60, train=3, batch=8e-6, finished=trials.started)
    record(trials, "omikuji", 71, train=7, batch=4e-6, finished=0)
    comparison = Comparison(trials, [1], "wall")
    accuracy, training, batch = (
        comparison.accuracy("P@1"),
        comparison.training(1),
        comparison.batch(1),
    )
    assert (accuracy.against, accuracy.measured) == ("Omikuji", -1)
    assert (training.against, training.measured, training.met) == ("PECOS", 1.5, False)
    assert (batch.against, batch.measured) == ("Omikuji", 4)
    assert "earlier run" in batch.detail and "earlier run" not in training.detail
    assert [row.met for row in summary_rows([comparison])] == [False, False, True, None, True, True]


def test_a_trial_trains_scores_and_times_in_another_process(trials):
    for stage in ("train", "predict"):
        trials.measure("tagindex-text", stage, 1)
    model = trials.model("tagindex-text")
    assert model["P@1"] > 90 and 25 < model["P@5"] < 35 and model["disk_bytes"] > 0
    assert trials.saved("tagindex-text", "predict", 1)["batch"]["runs"] == 1
