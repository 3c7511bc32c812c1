"""What a query may cost: which are quick, and how the large ones are kept within limits."""

from collections.abc import Callable, Iterator
from typing import Any

from tagindex import limits
from tagindex.errors import TooLarge
from tagindex.threads import blocks, thread_count
from tagindex.wire.parts import Answer, counted_from, of_one_version
from tagindex_server.threads import check_still_wanted

FEW_ITEMS = 4
USUAL_HITS = 100  # More than an item gets at the model's own threshold or radius.
_STEP_ITEMS = 1_024  # For each thread, between two looks at the deadline.

# The queries that can be quick, with the fields that would make them slow.
_SLOW_FIELDS = {
    "Predict": {"filter", "min_score"},
    "Complete": {"filter", "min_score", "ids"},
    "LookupRadius": {"filter", "radius", "ids", "codes", "packed_codes"},
    "Encode": set(),
}


def is_quick(method: str, request: Any) -> bool:
    """Whether answering takes less time than handing the request to a thread and back."""
    if (slow := _SLOW_FIELDS.get(method)) is None:
        return False
    for field, value in request.ListFields():
        name = field.name
        if (
            name in slow
            or (name == "top_k" and value > USUAL_HITS)
            or (name == "items" and len(value) > FEW_ITEMS)
            or (name == "packed_items" and _packed_count(value) > FEW_ITEMS)
        ):
            return False
    return True


def _packed_count(packed: Any) -> int:
    numbers = len(packed.vectors) // max(packed.dimensions, 1) + len(packed.sparse_counts)
    return len(packed.texts) + numbers // 4


def in_steps(
    count: int,
    ask: Callable[[slice], Answer],
    check: Callable[[list[Answer]], None] = lambda parts: None,
    most: int = limits.BATCH_ITEMS,
) -> Answer:
    """Answers at most `most` rows at a time, and stops once nobody waits or `check` raises."""
    step = min(most, _STEP_ITEMS * thread_count())
    if count <= step:
        answer = ask(slice(0, count))
        check([answer])
        return answer

    def parts() -> Iterator[Answer]:
        done: list[Answer] = []
        for rows in blocks(count, step):
            check_still_wanted()
            with counted_from(rows.start):
                done.append(ask(rows))
            check(done)
            yield done[-1]

    return of_one_version(parts)


def check_hits(count: int) -> None:
    if count > limits.RESULT_HITS:
        raise TooLarge(
            f"the answer would hold over {limits.RESULT_HITS:,} tags: "
            "send fewer items, or ask for fewer tags"
        )
