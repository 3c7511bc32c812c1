"""From test items to an `Evaluation`."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from tagindex.errors import InvalidInput
from tagindex.evaluation import breakdowns, metrics
from tagindex.evaluation.answers import Answers, Task
from tagindex.evaluation.candidate import Candidate
from tagindex.evaluation.examples import Caption, captions, judged_examples
from tagindex.evaluation.overlap import count_trained_on, fingerprints
from tagindex.evaluation.pairs import Pairs
from tagindex.evaluation.result import Evaluation
from tagindex.items import Items
from tagindex.threads import blocks

if TYPE_CHECKING:
    from tagindex.api import TagApi
    from tagindex.tagger import Tagger

_BATCH = 4_096


def evaluate(
    tagger: "Tagger | TagApi",
    items: Items | Iterable[Items],
    *,
    trained: Items | Iterable[Items] | None = None,
) -> Evaluation:
    """Judges the answers for `items` by the items' own tags. Items with no tags are left out.

    Given the `trained` items, it also counts the test items that have the content of one of them.
    """
    candidate = Candidate(tagger)
    answers = Answers(candidate)
    shown: list[Caption] = []
    tested: Counter[int] = Counter()
    untagged = 0
    for batch in _batches(items):
        numbers = [candidate.numbers(tags or ()) for tags in batch.tags]
        tagged = [row for row, own in enumerate(numbers) if own]
        untagged += len(batch) - len(tagged)
        for rows in blocks(len(tagged), _BATCH):
            part = batch.take(tagged[rows])
            answers.add(part.content, Pairs.of([numbers[row] for row in tagged[rows]]))
            shown += captions(part)
            if trained is not None:
                tested.update(fingerprints(part.content))
    if not shown:
        raise InvalidInput("no item has a tag to compare with: evaluate on items that have tags")

    truth, ranked = Pairs.join(answers.prediction.truth), Pairs.join(answers.prediction.ranked)
    assigned = ranked[ranked.scores >= candidate.threshold]
    tallies = metrics.tag_tallies(assigned, truth, len(candidate.names))
    best, worst = breakdowns.notable_tags(tallies, candidate)
    figures = {
        "version": candidate.version,
        "items": len(shown),
        "untagged": untagged,
        "trained_on": None if trained is None else count_trained_on(tested, _batches(trained)),
        "unknown_tag_share": metrics.rounded(np.mean(truth.tags >= candidate.known_count)),
        "threshold": candidate.threshold,
        "radius": candidate.radius,
        **_beside_baseline("prediction", answers.prediction, candidate),
        **_beside_baseline("completion", answers.completion, candidate),
        "thresholds": breakdowns.by_threshold(ranked, truth, candidate.threshold),
        "radii": breakdowns.by_radius(answers, truth, candidate.radius),
        "calibration": breakdowns.by_score(ranked, truth),
        "frequency_bands": breakdowns.by_frequency(tallies, candidate),
        "best_tags": best,
        "worst_tags": worst,
    }
    examples = {
        row["tag"]: judged_examples(candidate.names.index(row["tag"]), assigned, truth, shown)
        for row in best + worst
    }
    return Evaluation(figures, examples)


def _batches(items: Items | Iterable[Items]) -> Iterable[Items]:
    return [items] if isinstance(items, Items) else items


def _beside_baseline(name: str, task: Task, candidate: Candidate) -> dict[str, Any]:
    """The baseline assigns every item as many popular tags as the average item has."""
    if not task.truth:
        return {name: None, f"{name}_baseline": None}
    truth, ranked = Pairs.join(task.truth), Pairs.join(task.ranked)
    weights = metrics.inverse_propensities(candidate.counts, candidate.item_count)
    usual = round(truth.sizes.mean())
    popular = candidate.most_popular(Pairs.join(task.known), max(usual, metrics.DEPTH))

    def figures(ranked: Pairs, assigned: Pairs) -> dict[str, float]:
        return {
            "items": truth.item_count,
            **metrics.ranking_metrics(ranked, truth, weights),
            **metrics.assignment_metrics(assigned, truth, len(weights)),
        }

    return {
        name: figures(ranked, ranked[ranked.scores >= candidate.threshold]),
        f"{name}_baseline": figures(popular, popular[popular.ranks < usual]),
    }
