"""Result lines written straight from the columns of `Hits`, with no Python work per tag."""

from collections.abc import Sequence

import numpy as np
import orjson
from numpy.typing import NDArray

from tagindex.hits import Hits
from tagindex.kernels import Floats, Ints, Offsets, kernel

Bytes = NDArray[np.uint8]
Strings = tuple[Bytes, Offsets]  # String i is `text[starts[i]:starts[i + 1] - 1]`, as JSON.

_ID, _TAG, _SCORE, _DISTANCE = b'{"id":', b'{"tag":', b',"score":', b',"distance":'
_QUOTE, _BACKSLASH, _COMMA, _POINT, _ZERO, _BRACE, _BRACKET, _NEWLINE = b'"\\,.0}]\n'
_ITEM_BYTES, _HIT_BYTES = 16, 56  # The most that each takes beside its strings.


class ResultLines:
    """Gives the JSON Lines of `result_records`, and keeps the vocabulary's JSON between batches."""

    def __init__(self) -> None:
        self._names: Sequence[str] | None = None

    def __call__(self, ids: Sequence[str], hits: Hits) -> memoryview:
        if hits.names is not self._names:
            self._names, self._json_names = hits.names, _json_strings(hits.names)
        version = np.frombuffer(b',"version":%d,"tags":[' % hits.version, np.uint8)
        columns = hits.offsets, hits.tags, hits.scores, hits.distances
        return _lines(_json_strings(ids), version, self._json_names, *columns).data


def _json_strings(strings: Sequence[str]) -> Strings:
    text = np.frombuffer(orjson.dumps(list(strings)), np.uint8)
    return text, _string_starts(text, len(strings))


@kernel
def _string_starts(text: Bytes, count: int) -> Offsets:
    """Where each string of a compact JSON list starts."""
    starts = np.ones(count + 1, np.int64)
    for string in range(count):
        at = starts[string] + 1
        while text[at] != _QUOTE:
            at += 2 if text[at] == _BACKSLASH else 1
        starts[string + 1] = at + 2
    return starts


@kernel
def _lines(
    ids: Strings,
    version: Bytes,
    names: Strings,
    offsets: Offsets,
    tags: Ints,
    scores: Floats,
    distances: Ints,
) -> Bytes:
    (id_text, id_starts), (name_text, name_starts) = ids, names
    size = len(id_text) + (len(offsets) - 1) * (len(version) + _ITEM_BYTES)
    for tag in tags:
        size += name_starts[tag + 1] - name_starts[tag] + _HIT_BYTES
    out, at = np.empty(size, np.uint8), 0
    for item in range(len(offsets) - 1):
        at = _copy(out, at, _ID, 0, len(_ID))
        at = _copy(out, at, id_text, id_starts[item], id_starts[item + 1] - 1)
        at = _copy(out, at, version, 0, len(version))
        for hit in range(offsets[item], offsets[item + 1]):
            at = _copy(out, at, _TAG, 0, len(_TAG))
            at = _copy(out, at, name_text, name_starts[tags[hit]], name_starts[tags[hit] + 1] - 1)
            at = _copy(out, at, _SCORE, 0, len(_SCORE))
            at = _score(out, at, scores[hit])
            at = _copy(out, at, _DISTANCE, 0, len(_DISTANCE))
            distance = distances[hit]
            at = _digits(out, at, distance, 1 + (distance > 9) + (distance > 99) + (distance > 999))
            out[at], out[at + 1] = _BRACE, _COMMA
            at += 2
        at -= offsets[item] < offsets[item + 1]  # The last comma.
        out[at], out[at + 1], out[at + 2] = _BRACKET, _BRACE, _NEWLINE
        at += 3
    return out[:at]


@kernel
def _copy(out: Bytes, at: int, text: Bytes | bytes, start: int, stop: int) -> int:
    for step in range(stop - start):
        # Unsigned places need no check for wrapping.
        out[np.uint64(at + step)] = text[np.uint64(start + step)]
    return at + stop - start


@kernel
def _score(out: Bytes, at: int, score: float) -> int:
    """A probability to six decimals, without trailing zeros."""
    millionths = int(np.rint(np.float64(score) * 1e6))
    out[at], out[at + 1] = _ZERO + millionths // 1_000_000, _POINT
    end = _digits(out, at + 2, millionths, 6)
    while out[end - 1] == _ZERO and end > at + 3:
        end -= 1
    return end


@kernel
def _digits(out: Bytes, at: int, number: int, count: int) -> int:
    """The last `count` decimal digits of `number`."""
    rest, ten = np.uint64(number), np.uint64(10)
    for place in range(at + count - 1, at - 1, -1):
        out[np.uint64(place)] = np.uint64(_ZERO) + rest % ten
        rest //= ten
    return at + count
