"""The keyword options of queries, the same on a tagger, a collection and a client."""

from collections.abc import Collection
from typing import TypedDict


class Filter(TypedDict, total=False):
    """Which tags may come back. A filter applies before the cut to `top_k`."""

    allow: Collection[str] | None  # Only these. None allows all; an empty list allows none.
    deny: Collection[str] | None
    prefix: str | None


class Ranking(Filter, total=False):
    """With neither `top_k` nor `min_score`, the model's own threshold is the cut."""

    top_k: int | None
    min_score: float | None
    hamming_only: bool
