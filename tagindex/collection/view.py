"""One version under one set of edits: everything that a single answer may draw on."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
import xxhash
from numpy.typing import NDArray

from tagindex.errors import WrongState
from tagindex.hits import Hits, owners
from tagindex.items import Content, take
from tagindex.model import Model
from tagindex.storage.derived import HIT, Derived
from tagindex.storage.tags import Added, EditLog
from tagindex.tagger import Tagger
from tagindex.vocabulary import Edits, Vocabulary

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """A value that the first caller builds. `cached_property` would share one lock among views."""

    def __init__(self, build: Callable[[], Value]) -> None:
        self.value: Value | None = None
        self._build = build
        self._lock = threading.Lock()

    def __call__(self) -> Value:
        if self.value is None:
            with self._lock:
                if self.value is None:
                    self.value = self._build()
        return self.value


class View:
    """Immutable. The model is loaded when a call first needs it.

    Suggestions are stored as the model gave them, with no edit applied, and `shown` applies the
    edits and rejections of the day. So an edit, or undoing one, rewrites no item.
    """

    def __init__(
        self, version: int | None, model: Callable[[], Model], log: EditLog, added: dict[str, Added]
    ) -> None:
        self.version = version
        self.log = log
        self.added = added
        self.model = model = model if version else _no_model
        fits = {tag: fit for tag, (_, fit) in added.items()}
        edits = Edits(log.aliases, frozenset(log.blocked), fits)

        # These do not refer to `self`, so that a replaced view frees its model at once.
        self.tagger = Lazy(lambda: Tagger(model(), version=version or 0, edits=edits))
        self.vocabulary = vocabulary = Lazy(lambda: Vocabulary(model().tags, edits))
        self.known = Lazy(lambda: frozenset(vocabulary().names if version else ()))
        self.given_names = given_names = Lazy(lambda: [*model().tags, *fits])
        self._name_hashes = Lazy(lambda: _hashes(given_names()))
        self._is_edited = bool(log.aliases or log.blocked)
        self._unedited = self.tagger
        if self._is_edited:
            self._unedited = Lazy(lambda: Tagger(model(), edits=Edits(added=fits)))

    @property
    def code_width(self) -> int:
        return self.model().bits // 8

    def derive(self, content: Content) -> Derived:
        """The codes and suggestions to store."""
        tagger = self._unedited()
        codes, found = tagger.annotate(content)
        signal = np.asarray(codes.any(axis=1))
        if len(zeros := np.flatnonzero(~signal)):
            signal[zeros] = tagger.has_signal(take(content, zeros))
        hits = np.empty(len(found.tags), HIT)
        hits["tag"], hits["score"], hits["distance"] = found.tags, found.scores, found.distances
        digests = np.diff(_running_sum(self._name_hashes()[found.tags])[found.offsets])
        return Derived(codes, signal, digests, found.offsets, hits)

    def shown(self, derived: Derived, rejected: Sequence[Sequence[str]]) -> Hits:
        """Stored suggestions under current names, without the blocked and the rejected."""
        vocabulary = self.vocabulary()
        offsets, hits = derived.offsets, derived.hits
        if self._is_edited or any(rejected):
            count = len(vocabulary.names)
            keys = owners(offsets) * count + vocabulary.leaders[hits["tag"]]
            keep = np.zeros(len(hits), np.bool_)
            keep[np.unique(keys, return_index=True)[1]] = True  # The best of merged tags.
            keep &= vocabulary.unblocked[hits["tag"]]
            if any(rejected):
                barred = vocabulary.per_item(rejected)
                keep &= ~np.isin(keys, owners(barred.offsets) * count + barred.columns)
            offsets, hits = _running_sum(keep)[offsets], hits[keep]
        columns = hits["tag"].copy(), hits["score"].copy(), hits["distance"].astype(np.int32)
        return Hits(self.version or 0, vocabulary.names, offsets, *columns)


def suggests_any(derived: Derived, tags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """For each item, whether one of its stored suggestions is among the marked tag rows."""
    return np.diff(_running_sum(tags[derived.hits["tag"]])[derived.offsets]) > 0


def _no_model() -> Model:
    raise WrongState("there is no model yet: train one first")


def _hashes(names: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter((xxhash.xxh3_64_intdigest(n.encode()) for n in names), "u8").view(np.int64)


def _running_sum(values: NDArray) -> NDArray[np.int64]:
    return np.cumulative_sum(values, dtype=np.int64, include_initial=True)
