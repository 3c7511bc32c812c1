"""The tags found for a batch of items, kept as columns so that no step pays per tag."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Hit(NamedTuple):
    tag: str
    score: float  # The probability that the tag applies, to six decimals.
    distance: int  # The Hamming distance from the item's code to the tag's.


@dataclass(frozen=True, eq=False)
class Hits:
    """A sequence with one list of `Hit` per item, best first.

    Item i's hits stand at `offsets[i]:offsets[i + 1]` in the three columns.
    """

    version: int
    names: Sequence[str]  # What the numbers in `tags` refer to.
    offsets: NDArray[np.int64]
    tags: NDArray[np.int32]
    scores: NDArray[np.float32]
    distances: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, item: int) -> list[Hit]:
        item = range(len(self))[item]
        return self._between(self.offsets[item], self.offsets[item + 1])

    def __iter__(self) -> Iterator[list[Hit]]:
        hits = self._between(0, len(self.tags))
        return (hits[start:stop] for start, stop in pairwise(self.offsets.tolist()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hits) and (self.version, *self) == (other.version, *other)

    def __repr__(self) -> str:
        shown = [repr(self[item]) for item in range(min(len(self), 5))]
        return f"[{', '.join(shown + ['...'] * (len(self) > 5))}]"

    def _between(self, start: int, stop: int) -> list[Hit]:
        names = [self.names[tag] for tag in self.tags[start:stop].tolist()]
        scores = shown_scores(self.scores[start:stop]).tolist()
        return list(map(Hit, names, scores, self.distances[start:stop].tolist()))


def shown_scores(scores: NDArray[np.float32]) -> NDArray[np.float64]:
    """Scores as every interface shows them."""
    return scores.astype(np.float64).round(6)


def owners(offsets: NDArray[np.integer]) -> NDArray[np.intp]:
    """The item of each entry of rows with these offsets."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
