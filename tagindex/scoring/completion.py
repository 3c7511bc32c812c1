"""The code that stands for an item and its known tags, in completion by Hamming distance."""

import numpy as np
from numpy.typing import NDArray

from tagindex.codes import Codes, pack, signs
from tagindex.features import Features
from tagindex.kernels import Floats, Ints, Offsets, Rows, kernel
from tagindex.model import LearnedCodes

_SIGNS = signs(np.arange(256, dtype=np.uint8)[:, None])


def pulled_codes(relaxed: Floats, known: Rows, tag_codes: Codes, pull: float) -> Codes:
    """The items' codes, moved by about `pull` towards those of their known tags."""
    return pack(_pull(relaxed, known.offsets, known.columns, tag_codes, pull))


def restore_learned(codes: Codes, learned: LearnedCodes, features: Features, known: Rows) -> None:
    """Puts in the learned code of each item whose content and tags are as they were in training."""
    wanted = fingerprints(features, known)
    at = np.searchsorted(learned.fingerprints, wanted).clip(max=len(learned.codes) - 1)
    found = learned.fingerprints[at] == wanted
    codes[found] = learned.codes[at[found]]


def fingerprints(features: Features, tags: Rows) -> NDArray[np.uint64]:
    """A hash of each item's features and tags."""
    if not isinstance(features, Rows):
        count, width = features.shape
        columns = np.tile(np.arange(width, dtype=np.int32), count)
        features = Rows(np.arange(count + 1) * width, columns, features.ravel())
    return _hash_rows(*features) * np.uint64(3) + _hash_rows(*tags)


@kernel
def _hash_rows(offsets: Offsets, columns: Ints, values: Floats) -> NDArray[np.uint64]:
    """Independent of the order within a row."""
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    patterns = values.view(np.uint32)
    for row in range(len(hashes)):
        for at in range(offsets[row], offsets[row + 1]):
            state = np.uint64(columns[at]) << np.uint64(32) | np.uint64(patterns[at])
            for _ in range(3):
                state = (state ^ state >> np.uint64(31)) * np.uint64(0xD6E8FEB86659FD93)
            hashes[row] += state
    return hashes


@kernel
def _pull(relaxed: Floats, offsets: Offsets, known: Ints, tag_codes: Codes, pull: float) -> Floats:
    pulled = relaxed.copy()
    bits = relaxed.shape[1]
    for row in range(len(relaxed)):
        step = np.float32(pull / np.sqrt(bits * max(offsets[row + 1] - offsets[row], 1)))
        for tag in known[offsets[row] : offsets[row + 1]]:
            for byte in range(bits // 8):
                for bit in range(8):
                    pulled[row, 8 * byte + bit] += step * _SIGNS[tag_codes[tag, byte], bit]
    return pulled
