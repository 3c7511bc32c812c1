"""Cuts a batch into parts that each fit one message, and asks for them in turn."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tagindex import limits
from tagindex.errors import TooLarge
from tagindex.items import Items
from tagindex.wire.items import content_sizes
from tagindex.wire.parts import Answer, counted_from, of_one_version

_PART_SIZE = limits.MESSAGE_BYTES // 8  # A character takes up to four bytes.


def tag_sizes(tag_lists: Sequence[Sequence[str] | None]) -> NDArray[np.int64]:
    return np.array([len(" ".join(tags or ())) for tags in tag_lists], np.int64)


def split_items(items: Items) -> list[slice]:
    return split(content_sizes(items.content) + content_sizes(items.ids) + tag_sizes(items.tags))


def split(sizes: NDArray[np.int64], most: int = limits.BATCH_ITEMS) -> list[slice]:
    """Consecutive parts, and at least one: an empty batch still has a version."""
    if len(sizes) <= 1:
        return [slice(0, len(sizes))]
    ends = np.cumsum(sizes)
    parts, start = [], 0
    while start < len(sizes):
        stop = int(np.searchsorted(ends, ends[start] - sizes[start] + _PART_SIZE, "right"))
        parts.append(slice(start, min(max(stop, start + 1), start + most)))
        start = parts[-1].stop
    return parts


def ask_in_parts(sizes: NDArray[np.int64], ask: Callable[[slice], Answer]) -> Answer:
    """One answer from one version. A part whose answer is past the server's limit is halved."""

    def answers(parts: list[slice]) -> Iterator[Answer]:
        for rows in parts:
            try:
                with counted_from(rows.start):
                    answer = ask(rows)
            except TooLarge:
                middle = (rows.start + rows.stop) // 2
                if middle == rows.start:
                    raise
                yield from answers([slice(rows.start, middle), slice(middle, rows.stop)])
            else:
                yield answer

    return of_one_version(lambda: answers(split(sizes)))
