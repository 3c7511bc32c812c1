"""A large batch answered in parts: by the client to fit messages, by the server to stop early."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from tagindex.api import Encoded, Stored
from tagindex.errors import InvalidItem, Unavailable
from tagindex.hits import Hits
from tagindex.items import Items
from tagindex.wire.records import version_of

Answer = TypeVar("Answer", Hits, Encoded, tuple[Items, Stored])

_ATTEMPTS = 5


def of_one_version(ask: Callable[[], Iterable[Answer]]) -> Answer:
    """Joins the parts that `ask` gives, and starts again if the version changes among them."""
    for _ in range(_ATTEMPTS):
        parts: list[Answer] = []
        for part in ask():
            if parts and _version(part) != _version(parts[0]):
                break
            parts.append(part)
        else:
            return parts[0] if len(parts) == 1 else _join(parts)
    raise Unavailable("the active version kept changing during this batch: try again")


@contextmanager
def counted_from(start: int) -> Iterator[None]:
    """Makes an error about an item of a part name its position in the whole."""
    try:
        yield
    except InvalidItem as error:
        raise InvalidItem(start + error.position, error.reason) from None


def join_hits(parts: Sequence[Hits]) -> Hits:
    names, tags = parts[0].names, [part.tags for part in parts]
    if any(part.names is not names for part in parts):
        names = list(dict.fromkeys(chain.from_iterable(part.names for part in parts)))
        places = {name: place for place, name in enumerate(names)}
        tags = [np.array([places[n] for n in part.names], np.int32)[part.tags] for part in parts]
    return Hits(
        parts[0].version,
        names,
        np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])),
        np.concatenate(tags),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.distances for part in parts]),
    )


def _version(part: Any) -> int:
    return part.version if isinstance(part, Hits | Encoded) else version_of(part[1])


def _join(parts: list[Any]) -> Any:
    if isinstance(parts[0], Hits):
        return join_hits(parts)
    if isinstance(parts[0], Encoded):
        return Encoded(parts[0].version, np.concatenate([part.codes for part in parts]))
    items, pages = Items.join([part[0] for part in parts]), [part[1] for part in parts]
    tags = list(chain.from_iterable(page.tags for page in pages))
    if pages[0].suggested is None:
        return items, Stored(items.ids, tags, None, None)
    suggested = join_hits([page.suggested for page in pages])
    return items, Stored(items.ids, tags, suggested, np.concatenate([p.codes for p in pages]))
