"""Text as hashed terms: words, the stems of long words, and pairs of neighbouring words.

In scripts written without spaces each character counts as a word, so the pairs are character
bigrams. Only hashes are kept, never the words themselves.
"""

import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tagindex.kernels import Floats, Offsets, kernel

SPACE, LETTER, SINGLE, SUFFIX = range(4)  # A SUFFIX only continues a word, as in "c++" or "c#".
WORD, STEM, PAIR = range(3)  # A term's family, held in the two low bits of its key.
STEM_LENGTH = 5
_OPENING_WEIGHT, _OPENING_TERMS = 5, 12  # A text's first terms, often its title, count extra.

_CODE_POINTS = 0x32400  # Through the last ideographs.
_UNSPACED = [
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x31FF),  # Kana, Bopomofo
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0x20000, _CODE_POINTS),
]


@cache
def character_classes() -> NDArray[np.uint8]:
    """Each code point's class. A model keeps its own copy, since Unicode grows."""
    categories = np.array(list(map(unicodedata.category, map(chr, range(_CODE_POINTS)))))
    classes = np.isin(categories.astype("U1"), ["L", "M", "N"]).astype(np.uint8)
    for first, last in _UNSPACED:
        classes[first : last + 1] *= SINGLE
    classes[categories == "So"] = SINGLE  # Emoji and other symbols.
    classes[[ord("+"), ord("#")]] = SUFFIX
    classes.flags.writeable = False
    return classes


def text_terms(
    texts: list[str], classes: NDArray[np.uint8]
) -> tuple[Offsets, NDArray[np.uint64], Floats]:
    """Each text's distinct terms and how often each occurs, as offsets, keys and counts."""
    folded = [
        text if text.isascii() else unicodedata.normalize("NFKC", text).casefold() for text in texts
    ]
    lengths = np.fromiter(map(len, folded), np.int64, len(folded))
    characters = np.frombuffer("".join(folded).encode("utf-32-le"), np.uint32)
    return _count_terms(characters, lengths, classes)


@kernel
def _key(state: np.uint64, family: int) -> np.uint64:
    state = (state ^ (state >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return (state ^ (state >> np.uint64(32))) << np.uint64(2) | np.uint64(family)


@kernel
def _split(text: NDArray[np.uint32], classes: NDArray[np.uint8], terms: NDArray[np.uint64]) -> int:
    """Writes one text's terms, repeats included, and returns their number."""
    count = at = 0
    previous = np.uint64(0)
    while at < len(text):
        start = at
        state = stem = np.uint64(0xCBF29CE484222325)
        while at < len(text):
            character = np.uint64(text[at])
            kind = classes[character] if character < len(classes) else SPACE
            if kind == SPACE or kind == (SUFFIX if at == start else SINGLE):
                break
            if character - np.uint64(65) < np.uint64(26):
                character += np.uint64(32)
            state = (state ^ character) * np.uint64(0x9E3779B97F4A7C15)
            at += 1
            if at - start <= STEM_LENGTH:
                stem = state
            if kind == SINGLE:
                break
        if at == start:
            at += 1
            continue
        word = terms[count] = _key(state, WORD)
        count += 1
        if at - start >= STEM_LENGTH:
            terms[count] = _key(stem, STEM)
            count += 1
        if previous:
            terms[count] = _key(previous * np.uint64(31) + state, PAIR)
            count += 1
        previous = word
    return count


@kernel
def _count_terms(
    characters: NDArray[np.uint32], lengths: NDArray[np.int64], classes: NDArray[np.uint8]
) -> tuple[Offsets, NDArray[np.uint64], Floats]:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    keys = np.empty(2 * len(characters), np.uint64)  # A character yields at most two terms.
    counts = np.empty(2 * len(characters), np.float32)
    seen = np.empty(16 * (lengths.max() if len(lengths) else 0) + 1, np.int32)
    start = 0
    for row, length in enumerate(lengths):
        first = end = offsets[row]
        found = _split(characters[start : start + length], classes, keys[first:])
        start += length
        size = 1
        while size < 4 * found:
            size *= 2
        seen[:size] = -1
        # Compacts in place, behind the reading position.
        for place, key in enumerate(keys[first : first + found]):
            slot = np.int64(key >> np.uint64(32)) & (size - 1)
            while seen[slot] >= 0 and keys[first + seen[slot]] != key:
                slot = (slot + 1) & (size - 1)
            if seen[slot] < 0:
                seen[slot] = end - first
                keys[end], counts[end] = key, 0
                end += 1
            counts[first + seen[slot]] += np.float32(1) + np.float32(
                _OPENING_WEIGHT * _OPENING_TERMS
            ) / np.float32(_OPENING_TERMS + place)
        offsets[row + 1] = end
    return offsets, keys[: offsets[-1]], counts[: offsets[-1]]
