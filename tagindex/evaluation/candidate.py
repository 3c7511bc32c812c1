"""The model under test, be it a tagger, a collection or a client, with its tags as numbers."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from tagindex.errors import WrongState
from tagindex.evaluation.pairs import Numbers, Pairs
from tagindex.hits import Hits, owners, shown_scores


class Candidate:
    """Tags are numbered from the most used down; those that the model lacks follow as they come."""

    def __init__(self, source: Any) -> None:
        self.predict: Callable[..., Hits] = source.predict
        self.complete: Callable[..., Hits] = source.complete
        self.lookup: Callable[..., Hits] = source.lookup
        counts: Counter[str] = Counter()
        self._aliases: Mapping[str, str]
        if hasattr(source, "describe"):
            if (model := source.describe().active) is None:
                raise WrongState("there is no model to evaluate: train one first")
            self.version, self.item_count, tags = model.version, model.items, source.list_tags()
            self._aliases = {old: info.tag for info in tags for old in info.aliases}
            self._blocked = {info.tag for info in tags if info.state == "blocked"}
            counts.update({info.tag: info.count for info in tags if info.state == "active"})
        else:
            model = source.model
            self.version, self.item_count = source.version, model.item_count
            self._aliases, self._blocked = source.edits.aliases, source.edits.blocked
            for name, count in zip(source.names, model.counts.tolist(), strict=False):
                counts[name] += count
            counts.update(dict.fromkeys(source.names[len(model.tags) :], 0))
        self.threshold, self.radius = float(model.threshold), int(model.radius)
        self.bits = int(model.settings.bits)
        self.names = sorted(counts.keys() - self._blocked, key=lambda name: (-counts[name], name))
        self.known_count = len(self.names)
        self._counts = np.array([counts[name] for name in self.names], np.int64)
        self._numbers = {name: number for number, name in enumerate(self.names)}

    @property
    def counts(self) -> Numbers:
        """How many training items each tag has."""
        return np.pad(self._counts, (0, len(self.names) - self.known_count))

    def numbers(self, tags: Iterable[str]) -> list[int]:
        """An item's true tags, under their current names and without the blocked ones."""
        names = {self._aliases.get(tag, tag) for tag in tags}
        return [self._number(name) for name in sorted(names - self._blocked)]

    def pairs(self, hits: Hits) -> Pairs:
        if hits.version != self.version:
            raise WrongState("another version became active during the evaluation: run it again")
        used = np.flatnonzero(np.bincount(hits.tags))
        numbers = np.zeros(len(hits.names), np.int64)
        numbers[used] = [self._number(hits.names[tag]) for tag in used.tolist()]
        items = owners(hits.offsets)
        return Pairs(len(hits), items, numbers[hits.tags], shown_scores(hits.scores))

    def most_popular(self, known: Pairs, depth: int) -> Pairs:
        """The baseline's answer: the `depth` most used tags that each item is not known to have."""
        sizes = np.minimum(depth + known.sizes, self.known_count)
        items = np.repeat(np.arange(known.item_count), sizes)
        tags = np.arange(len(items)) - np.repeat(sizes.cumsum() - sizes, sizes)
        shares = np.minimum(self._counts[tags] / self.item_count, 1)
        popular = Pairs(known.item_count, items, tags, shares)
        popular = popular[~popular.within(known)]
        return popular[popular.ranks < depth]

    def _number(self, name: str) -> int:
        number = self._numbers.setdefault(name, len(self.names))
        if number == len(self.names):
            self.names.append(name)
        return number
