"""The quality gate: is a new version clearly worse than the active one?

Both versions are judged by P@1 on their validation slice, which is chosen by id hash, before the
final refit and with no tag blocked. So neither has seen its test items, and edits favour neither.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

Figures = dict[str, Any]  # `Evaluation.as_json()`, or empty if there was no validation slice.

STANDARD_ERRORS = 2.5
LEAST_DROP = 0.02
LEAST_SKILL_KEPT = 0.25  # Of the active version's lead over always answering the popular tags.


class _Share(NamedTuple):
    value: float
    items: int


def objection(active: Figures, new: Figures, on_old_items: Callable[[], Figures]) -> str | None:
    """Why the new version should be held back, or None.

    New items may be harder than old ones, so a fall on the whole slice is not enough. It must also
    show on the items that the active version had, or leave the model little better than a guess.
    """
    if not (active and new and _clearly_fell(before := _precision(active), _precision(new))):
        return None
    if (old := on_old_items()) and _clearly_fell(before, after := _precision(old)):
        return (
            f"P@1 fell from {before.value:.1%} to {after.value:.1%} "
            f"on {after.items:,} validation items that the active version also had"
        )
    if _skill(new) < LEAST_SKILL_KEPT * _skill(active):
        return (
            f"P@1 on validation items fell from {before.value:.1%} to {_precision(new).value:.1%}, "
            f"where the most popular tag alone gives {_precision(new, '_baseline').value:.1%}"
        )
    return None


def _precision(figures: Figures, suffix: str = "") -> _Share:
    return _Share(figures[f"prediction{suffix}"]["precision@1"], figures["prediction"]["items"])


def _skill(figures: Figures) -> float:
    return _precision(figures).value - _precision(figures, "_baseline").value


def _clearly_fell(before: _Share, after: _Share) -> bool:
    """The pooled test of two proportions."""
    pooled = (before.value * before.items + after.value * after.items) / (
        before.items + after.items
    )
    error = math.sqrt(max(pooled * (1 - pooled), 0) * (1 / before.items + 1 / after.items))
    return before.value - after.value > max(LEAST_DROP, STANDARD_ERRORS * error)
