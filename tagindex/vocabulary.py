"""A model's tags under the users' edits: what each row is called, and which may be returned."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from tagindex.errors import InvalidInput, NotFound
from tagindex.items import clean_tag, clean_tag_lists
from tagindex.kernels import Rows
from tagindex.options import Filter

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Edits:
    aliases: Mapping[str, str] = field(default_factory=dict)  # From old names to current ones.
    blocked: frozenset[str] = frozenset()  # Current names.
    added: Mapping[str, bytes] = field(default_factory=dict)  # What `learning.fit_tag` gave.


class Vocabulary:
    """Merged tags keep a row each and share a name. The first such row leads the others."""

    def __init__(self, tags: Sequence[str], edits: Edits) -> None:
        self._aliases = edits.aliases
        self.names = [edits.aliases.get(tag, tag) for tag in (*tags, *edits.added)]
        count = len(self.names)
        self._leader = dict(zip(reversed(self.names), reversed(range(count)), strict=True))
        self.leaders = np.fromiter(map(self._leader.__getitem__, self.names), np.int32, count)
        self.merged_count = count - len(self._leader)
        self.unblocked = ~self._mask(edits.blocked)
        self._with_prefix = lru_cache(64)(self._find_prefix)

    def rows(self, tag: str) -> NDArray[np.intp]:
        """The rows of a tag, by its current name or an old one."""
        rows = np.flatnonzero(self._mask(self._current([tag])))
        if not len(rows):
            raise NotFound(f"the model has no tag {tag!r}: list the tags to see their names")
        return rows

    def allowed(self, options: Filter) -> Mask:
        """The rows that are neither blocked nor filtered out."""
        allowed = self.unblocked
        if (allow := options.get("allow")) is not None:
            allowed = allowed & self._mask(self._current(_listed("allow", allow)))
        if deny := options.get("deny"):
            allowed = allowed & ~self._mask(self._current(_listed("deny", deny)))
        if prefix := options.get("prefix"):
            allowed = allowed & self._with_prefix(prefix)
        return allowed

    def per_item(self, tag_lists: Sequence[Sequence[str]]) -> Rows:
        """The leading rows of each item's tags. Unknown tags are left out."""
        offsets, rows = [0], []
        for tags in clean_tag_lists(tag_lists):
            if tags:
                names = {self._aliases.get(tag, tag) for tag in tags}
                rows += sorted([self._leader[name] for name in names if name in self._leader])
            offsets.append(len(rows))
        return Rows(np.array(offsets), np.array(rows, np.int32), np.ones(len(rows), np.float32))

    def _current(self, tags: Iterable[str]) -> list[str]:
        return [self._aliases.get(tag, tag) for tag in map(clean_tag, tags)]

    def _mask(self, names: Iterable[str]) -> Mask:
        mask = np.zeros(len(self.names), np.bool_)
        mask[[self._leader[name] for name in names if name in self._leader]] = True
        return mask[self.leaders] if self.merged_count else mask

    def _find_prefix(self, prefix: str) -> Mask:
        return np.strings.startswith(self._name_array, clean_tag(prefix + "\x01")[:-1])

    @cached_property
    def _name_array(self) -> NDArray:
        return np.array(self.names, np.dtypes.StringDType())


def _listed(option: str, tags: Collection[str]) -> Collection[str]:
    if isinstance(tags, str):
        raise InvalidInput(f"{option} must be a list of tags, not one string")
    return tags
