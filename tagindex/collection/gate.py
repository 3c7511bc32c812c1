"""The quality gate: is a new version clearly worse than the active one?

Both versions are judged by P@1 on their validation slice, which is chosen by id hash, before the
final refit and with no tag blocked. So neither has seen its test items, and edits favour neither.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

Figures = dict[str, Any]  # `Evaluation.as_json()`, or empty if there was no validation slice.

CLEAR_FALL, LIKELY_FALL = 2.5, 1.65  # In standard errors.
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
    if not (active and new):
        return None
    fall = _fall(before := _precision(active), _precision(new))
    old = on_old_items() if fall > CLEAR_FALL else {}
    if old and _fall(before, after := _precision(old)) > CLEAR_FALL:
        return (
            f"P@1 fell from {before.value:.1%} to {after.value:.1%} "
            f"on {after.items:,} validation items that the active version also had"
        )
    if fall > LIKELY_FALL and _skill(new) < LEAST_SKILL_KEPT * _skill(active):
        return (
            f"P@1 on validation items fell from {before.value:.1%} to {_precision(new).value:.1%}, "
            f"where the most popular tag alone gives {_precision(new, '_baseline').value:.1%}"
        )
    return None


def _precision(figures: Figures, suffix: str = "") -> _Share:
    return _Share(figures[f"prediction{suffix}"]["precision@1"], figures["prediction"]["items"])


def _skill(figures: Figures) -> float:
    return _precision(figures).value - _precision(figures, "_baseline").value


def _fall(before: _Share, after: _Share) -> float:
    """In standard errors, by the pooled test of two proportions. Zero if too small to matter."""
    if (drop := before.value - after.value) <= LEAST_DROP:
        return 0
    pooled = (before.value * before.items + after.value * after.items) / (
        before.items + after.items
    )
    return drop / math.sqrt(pooled * (1 - pooled) * (1 / before.items + 1 / after.items))
