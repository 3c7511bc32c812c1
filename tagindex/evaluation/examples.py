"""The items that a report shows under its best and worst tags."""

from typing import NamedTuple

import numpy as np

from tagindex.api import TagApi
from tagindex.errors import NotFound, WrongState
from tagindex.evaluation.pairs import Pairs
from tagindex.items import Items

_PER_VERDICT = 2
_TEXT_SHOWN = 200


class Caption(NamedTuple):
    id: str
    text: str  # The start of the item's text; empty for a vector.
    tags: list[str]


class Example(NamedTuple):
    verdict: str
    item: Caption
    score: float | None = None


def captions(items: Items) -> list[Caption]:
    texts = items.content if isinstance(items.content, list) else [""] * len(items)
    return [
        Caption(id_, text[:_TEXT_SHOWN] + "…" * (len(text) > _TEXT_SHOWN), tags or [])
        for id_, text, tags in zip(items.ids, texts, items.tags, strict=True)
    ]


def judged_examples(tag: int, assigned: Pairs, truth: Pairs, items: list[Caption]) -> list[Example]:
    """The surest right and wrong assignments of the tag, and items where it was missed."""
    assigned, truth = assigned[assigned.tags == tag], truth[truth.tags == tag]
    assigned = assigned[np.argsort(-assigned.scores, kind="stable")]
    right = assigned.within(truth)
    examples = [
        Example(verdict, items[item], float(score))
        for verdict, own in (("right", assigned[right]), ("wrong", assigned[~right]))
        for item, score in zip(own.items[:_PER_VERDICT], own.scores, strict=False)
    ]
    missed = truth.items[~truth.within(assigned)][:_PER_VERDICT]
    return examples + [Example("missed", items[item]) for item in missed]


def stored_examples(tag: str, api: TagApi) -> list[Example]:
    """The stored items nearest to the tag."""
    try:
        ids = [neighbour.id for neighbour in api.search(tag=tag, top_k=2 * _PER_VERDICT).items]
        items = captions(api.get(ids)[0]) if ids else []
    except (NotFound, WrongState):  # The tag is blocked or not in the active version.
        return []
    return [
        Example("nearest, has it" if tag in item.tags else "nearest, lacks it", item)
        for item in items
    ]
