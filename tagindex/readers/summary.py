"""What a reading found: counts, notices and the rejected rows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from tagindex.items import Content, Items, Kind
from tagindex.readers.repeats import Tally
from tagindex.readers.source import Source
from tagindex.wording import counted

_SHOWN = 3


@dataclass
class Summary:
    """Complete once the last batch has been read."""

    sources: list[Source] = field(default_factory=list)
    kind: Kind | None = None
    dimensions: int | None = None  # Of dense vectors.
    items: int = 0
    tagged: int = 0
    tag_counts: Counter[str] = field(default_factory=Counter)
    examples: list[dict[str, Any]] = field(default_factory=list)
    repeated_ids: int = 0
    rejected: int = 0
    rejects_file: str | None = None
    first_rejected: str | None = None
    _repeated: list[str] = field(default_factory=list)
    _ids: Tally = field(default_factory=Tally)

    def count(self, items: Items) -> None:
        self.items += len(items)
        tagged = list(filter(None, items.tags))
        self.tagged += len(tagged)
        self.tag_counts.update(chain.from_iterable(tagged))
        self.examples += [
            {"id": items.ids[row], **_preview(items.content, row), "tags": items.tags[row]}
            for row in range(min(len(items), _SHOWN - len(self.examples)))
        ]

    def count_repeats(self, ids: list[str]) -> None:
        before = self._ids.add(np.fromiter(map(hash, ids), np.int64, len(ids)))
        self.repeated_ids += int(np.count_nonzero(before))
        firsts = np.flatnonzero(before == 1)[: _SHOWN - len(self._repeated)]
        self._repeated += [ids[row] for row in firsts]

    @property
    def notices(self) -> list[str]:
        """One line for each thing that the user should know."""
        notices = [text for source in self.sources for text in source.notices.values()]
        if self.rejected:
            notices.append(
                f"skipped {counted(self.rejected, 'bad row')}, written to {self.rejects_file}; "
                f"the first is {self.first_rejected}"
            )
        if self.repeated_ids:
            notices.append(
                f"{counted(self.repeated_ids, 'row')} with a repeated id, such as "
                f"{', '.join(map(repr, self._repeated))}; a collection keeps the last row of each"
            )
        spellings = defaultdict(list)
        for tag in self.tag_counts:
            spellings[tag.casefold()].append(repr(tag))
        if alike := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
            more = f"; and {len(alike) - _SHOWN:,} more" if len(alike) > _SHOWN else ""
            notices.append(
                f"tags that differ only by case are kept apart: {'; '.join(alike[:_SHOWN])}{more} "
                "(`tagindex tags merge` joins them)"
            )
        return notices

    def as_json(self) -> dict[str, Any]:
        """What a dry run shows."""
        return {
            "files": [{"file": source.name, **source.understood} for source in self.sources],
            "kind": self.kind,
            "dimensions": self.dimensions,
            "items": self.items,
            "tagged_items": self.tagged,
            "distinct_tags": len(self.tag_counts),
            "commonest_tags": dict(self.tag_counts.most_common(10)),
            "repeated_ids": self.repeated_ids,
            "rejected": self.rejected,
            "examples": self.examples,
            "notices": self.notices,
        }


def _preview(content: Content, row: int) -> dict[str, Any]:
    """The start of one item's content."""
    if isinstance(content, list):
        return {"text": content[row][:80]}
    if isinstance(content, np.ndarray):
        return {"vector": [float(str(value)) for value in content[row, :5]]}
    own = slice(*content.indptr[row : row + 2])
    values = [float(str(value)) for value in content.data[own][:5]]
    return {"sparse": {"indices": content.indices[own][:5].tolist(), "values": values}}
