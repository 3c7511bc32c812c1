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
# A text's first terms, often its title, count extra: the very first six times, the twelfth 3.5.
_OPENING_WEIGHT, _OPENING_TERMS = np.float32(60), 12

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
    in_words = np.isin(categories.astype("U1"), ["L", "M", "N"])
    classes = np.where(in_words, LETTER, SPACE).astype(np.uint8)
    for first, last in _UNSPACED:
        classes[first : last + 1] *= SINGLE
    classes[categories == "So"] = SINGLE  # Emoji and other symbols.
    classes[[ord("+"), ord("#")]] = SUFFIX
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
def _find_words(
    text: NDArray[np.uint32], classes: NDArray[np.uint8], words: NDArray[np.uint64]
) -> int:
    """Writes each word's hash and its stem's (0 if it is short), and returns their number.

    It has no branch that depends on the text, since those are mispredicted at every word.
    """
    count = length = state = stem = np.uint64(0)
    in_word = False
    for at in range(len(text)):
        character = np.uint64(text[at])
        kind = classes[min(character, np.uint64(len(classes) - 1))]
        character += np.uint64(character - np.uint64(65) < np.uint64(26)) << np.uint64(5)
        goes_on = in_word & ((kind == LETTER) | (kind == SUFFIX))
        starts = (not goes_on) & ((kind == LETTER) | (kind == SINGLE))
        keep = np.uint64(0) - np.uint64(goes_on)
        state = ((state & keep) + character) * np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
        length = (length & keep) + np.uint64(1)
        stem = (stem & keep) | (state & np.uint64(0) - np.uint64(length == STEM_LENGTH))
        count += np.uint64(starts)
        place = count & np.uint64(0) - np.uint64(goes_on | starts)  # Row 0 takes what is no word.
        words[place, 0], words[place, 1] = state, stem
        in_word = goes_on | (kind == LETTER)
    return int(count)


@kernel
def _count_terms(
    characters: NDArray[np.uint32], lengths: NDArray[np.int64], classes: NDArray[np.uint8]
) -> tuple[Offsets, NDArray[np.uint64], Floats]:
    longest = lengths.max() if len(lengths) else 0
    offsets = np.zeros(len(lengths) + 1, np.int64)
    keys = np.empty(2 * len(characters) + 2, np.uint64)  # A character yields at most two terms.
    counts = np.empty(len(keys), np.float32)
    words, terms = np.empty((longest + 1, 2), np.uint64), np.empty(2 * longest + 2, np.uint64)
    seen, places = np.empty(16 * longest + 1, np.uint64), np.empty(16 * longest + 1, np.uint32)
    start = 0
    for row, length in enumerate(lengths):
        found, previous = 0, np.uint64(0)
        for word in range(1, 1 + _find_words(characters[start : start + length], classes, words)):
            state, stem = words[word, 0], words[word, 1]
            terms[found], terms[found + 1] = _key(state, WORD), _key(stem, STEM)
            found += 1 + (stem != 0)
            terms[found] = _key(previous * np.uint64(31) + state, PAIR)
            found += word > 1
            previous = state
        start += length

        size = 1
        while size < 4 * found:
            size *= 2
        seen[:size], last, end = 0, np.uint64(size - 1), np.uint64(offsets[row])
        for at in range(found):
            key = terms[at]
            slot = key >> np.uint64(32) & last
            while min(seen[slot], seen[slot] ^ key):  # Neither free nor this key.
                slot = (slot + np.uint64(1)) & last
            new = np.uint64(seen[slot] == 0)
            place = places[slot] = end * new + places[slot] * (np.uint64(1) - new)
            seen[slot], keys[end], counts[end] = key, key, 0
            counts[place] += np.float32(1) + _OPENING_WEIGHT / np.float32(_OPENING_TERMS + at)
            end += new
        offsets[row + 1] = end
    return offsets, keys[: offsets[-1]], counts[: offsets[-1]]
